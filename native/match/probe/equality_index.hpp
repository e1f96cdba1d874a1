// The rows of a gate by key, so that `B.key = A.key` scans no window.
//
// Looking a key up costs several cache misses, one after another. So where the match's key depends
// on its first row alone, it is looked up ahead of time for every start row, a block at a time.
#pragma once

#include <span>

#include "expr/program.hpp"
#include "input/order/key_numbers.hpp"
#include "threads/team.hpp"

namespace spectre {

class EqualityIndex {
 public:
  // A row. The entries of a group ascend, and end with kLastEntry.
  using Entry = uint32_t;
  static constexpr Entry kLastEntry = ~Entry{0};
  static constexpr uint32_t kNoGroup = KeyNumbers<uint64_t>::kAbsent;
  static constexpr int64_t kMostRows = int64_t{1} << 30;

  struct Keys {
    const Program* key;  // In blocks. It cannot fail.
    const Mask* rows;
  };

  // `starts.key` may be null.
  EqualityIndex(Keys gate, Keys starts, Team& team);

  uint32_t groups() const { return groups_.size(); }
  // False if a row of the gate has NULL for a key.
  bool has_every_row() const { return has_every_row_; }
  // It has every row with this key. Unless the key is an integer, it may have others.
  uint32_t group_of(const Value& key) const {
    return key.present() ? groups_.find(code_of(key)) : kNoGroup;
  }
  std::span<const Entry> entries_of(uint32_t group) const {
    return {entries_.data() + firsts_[group], entries_.data() + firsts_[group + 1]};
  }

  // The first entry after a start row in the group of its key, or null if that was not looked up.
  const Entry* entry_after(Row start) const { return after_ ? &entries_[after_[start]] : nullptr; }

 private:
  struct Numbered;

  static uint64_t code_of(const Value& key) {
    return key.kind == Kind::Int ? key.integer : hash(key);
  }
  static Mask codes_of(Evaluator& evaluator, Row first, Mask wanted, uint64_t* codes);
  Numbered number(Keys keys, int64_t rows, Team& team);
  Bitmap look_up(Keys keys, int64_t rows, Team& team);

  KeyNumbers<uint64_t> groups_;
  Buffer<uint32_t> firsts_;
  Buffer<Entry> entries_;  // The first is an empty group, for NULL.
  Buffer<uint32_t> after_;
  bool has_every_row_ = true;
};

}  // namespace spectre
