// Keys without an open window, of which the query still needs something for good.
//
// Each is a packed record: its name, how many rows and matches it has had, the end of any quiet
// period, and of its last rows the columns that can still be read. A hash table holds the records'
// offsets.
#pragma once

#include "stream/keys/key.hpp"
#include "stream/storage/packing.hpp"
#include "stream/storage/store.hpp"

namespace spectre {

class DormantKeys {
 public:
  // It points into the set, until the next `add`.
  struct Record {
    std::string_view name;
    Progress progress;
    int64_t rows;  // The last so many are kept.
    std::string_view cells;
  };

  explicit DormantKeys(const StreamPlan& plan);

  int64_t rows() const { return rows_; }
  int64_t bytes() const {
    // A table that is between 4/7 and 7/8 full.
    return static_cast<int64_t>(records_.size() - removed_bytes_ +
                                live_records_ * sizeof(Slot) * 3 / 2);
  }

  // Whether a record can hold a key in this state, with so many rows.
  bool can_hold(const Progress& progress, int64_t rows) const;
  // The key must not be in the set.
  void add(std::string_view name, const Progress& progress, const Store& store, Extent rows);
  std::optional<Record> find(std::string_view name) const;
  void remove(const Record& record);
  // Columns that cannot be read any more become NULL or 0. Texts point into the record.
  void unpack_rows(const Record& record, Store& store, Row to) const;
  // The rows of all records, in the order of `for_each`.
  Store unpack_all() const;

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t at = 0; at < records_.size(); at = end_of(at)) {
      if (records_[at] == kLive) visit(record_at(at));
    }
  }

 private:
  // Some bits of the hash, above one more than the offset. 0 if it is empty.
  using Slot = uint64_t;
  static constexpr char kRemoved = 0, kLive = 1;

  Progress progress_of(int64_t rows, int64_t matches, Time quiet_until) const;
  std::string_view body_at(size_t offset) const;
  size_t end_of(size_t offset) const;
  Record record_at(size_t offset) const;
  size_t slot_of(std::string_view name, size_t hash) const;
  void link(std::string_view name, size_t offset);
  void rebuild();

  const StreamPlan& plan_;
  std::vector<int> columns_;  // Those that are kept.
  std::string records_;       // Each is whether it is live, its size, and its body.
  std::vector<Slot> slots_;   // That of a removed record stays until the next rebuild.
  size_t used_slots_ = 0, live_records_ = 0, removed_bytes_ = 0;
  int64_t rows_ = 0;
  std::string body_;
};

}  // namespace spectre
