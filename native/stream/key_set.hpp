// The live keys of a stream, with their rows and what matches them.
//
// A push is a transaction. It touches keys, adds rows and advances, and then either commits or
// rolls back. Only a commit frees rows and keys. This class orders those steps among its parts.
#pragma once

#include "stream/keys/key_table.hpp"
#include "stream/matching/matching.hpp"

namespace spectre {

class KeySet {
 public:
  // A scratch set keeps no history and has no alarms, and its keys stay until it is cleared.
  KeySet(StreamPlan& plan, TextPool& texts, Accelerators accelerators, Interrupt& interrupt,
         const Matching::Maker& make_matching, bool is_scratch);

  const Store& store() const { return space_.store(); }
  Store& store() { return space_.store(); }
  const RowSpace& space() const { return space_; }
  RowSpace& space() { return space_; }
  const KeyTable& table() const { return table_; }
  KeyTable& table() { return table_; }
  const Matching& matching() const { return *matching_; }
  Matching& matching() { return *matching_; }
  Time watermark() const { return watermark_; }
  std::span<Key* const> touched() const { return touched_.all(); }
  Time next_alarm() const { return alarms_.next(); }
  int64_t rows() const { return retention_.total().rows; }
  int64_t open_windows() const { return retention_.total().windows; }

  // The key of that row, which is added if it is new.
  Key& touch(const Store& source, Row row) { return touch(table_.find_or_add(source, row)); }
  Key& touch(Key& key);
  // For the incoming rows of the keys that are touched.
  void make_room() { space_.make_room(touched(), table_.resident()); }
  void append(Key& key, const Store& source, Extent rows);
  void append(Key& key, const Store& source, std::span<const Row> rows);
  // For incoming rows that were written in their place.
  void count_in(Key& key, int64_t rows);
  // At kEndOfTime the input ends.
  std::vector<Piece> advance(Time watermark, const Effort& effort);

  // Between pushes, if the matching has samplers.
  std::vector<Survey> survey(Team& team);

  // Of the resident keys. No repair will reach before `horizon`.
  Weight weight_after_commit(Time horizon) const;
  // Once this is called, only `commit` may follow.
  void forgo_rollback() { matching_->commit(); }
  void commit(Time horizon) { end_push(horizon, false); }
  void roll_back();

  // Adds a key whose rows from `kept` on are `rows`. The first of those must exist, to name it.
  Key& load(const Store& source, Extent rows, Row kept, const KeyState& state,
            std::unique_ptr<History> history = nullptr);
  void set_watermark(Time watermark) { watermark_ = committed_watermark_ = watermark; }
  // Between pushes. `change` may take from each key what is not needed any more.
  void review(Time horizon, const std::function<void(Key&)>& change);
  void clear();
  void move_texts(TextPool& pool);

 private:
  std::vector<Key*> busy_keys();
  void wake(Time watermark);
  void settle(Key& key, PushEnd end);
  void end_push(Time horizon, bool is_rollback);

  StreamPlan& plan_;
  const bool is_scratch_;
  Input input_;
  ConsumedSet consumed_{0};
  std::unique_ptr<Matching> matching_;  // It is prepared while the input is empty.
  RowSpace space_;
  KeyTable table_;
  TouchedKeys touched_;
  Alarms alarms_;
  Histories histories_;
  Retention retention_;

  Time watermark_ = kStartOfTime, committed_watermark_ = kStartOfTime;
  bool has_advanced_ = false;
};

}  // namespace spectre
