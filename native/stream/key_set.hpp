// The live keys of a stream, with their rows and the matcher's table over them.
//
// A push is a transaction. It touches keys, adds rows and advances, and then either commits or
// rolls back. Only a commit frees rows and keys.
//
//   key_set.cpp              touching keys, adding rows, and rolling back
//   key_set_advance.cpp      gates and lanes
//   key_set_upkeep.cpp       what stays of a key after a commit: rows, history and alarms
//   key_set_checkpoints.cpp  a key's state, for repairs and snapshots
//   key_set_dormancy.cpp     idle keys that are needed for good
#pragma once

#include <set>

#include "stream/keys/dormant_keys.hpp"
#include "stream/keys/row_space.hpp"
#include "stream/matching/key_worker.hpp"
#include "stream/matching/live_gates.hpp"

namespace spectre {

class KeySet {
 public:
  // A scratch set keeps no history and has no alarms, and its keys stay until it is cleared.
  KeySet(StreamPlan& plan, TextPool& texts, Accelerators accelerators, Interrupt& interrupt,
         bool is_scratch);

  const Store& store() const { return space_.store(); }
  Store& store() { return space_.store(); }
  const DormantKeys& dormant() const { return dormant_; }
  const KeyMap& keys() const { return keys_; }
  std::span<Key* const> touched() const { return touched_; }
  Time next_alarm() const { return alarms_.empty() ? kEndOfTime : alarms_.begin()->first; }
  const Stats& stats() const { return stats_; }
  const Decision& decision() const { return decision_; }

  // The key of that row, which is added if it is new.
  Key& touch(const Store& source, Row row);
  void enlist(Key& key);
  // For the incoming rows of the keys that are touched.
  void make_room();
  void append(Key& key, const Store& source, Extent rows);
  void append(Key& key, const Store& source, std::span<const Row> rows);
  // For incoming rows that were written in their place.
  void count_in(Key& key, int64_t rows);
  // At kEndOfTime the input ends. Rows of the result, and of errors, are valid until rows next
  // move.
  std::vector<OutputBatch> advance(Time watermark, const Effort& effort);

  // No repair will reach before `horizon`.
  int64_t bytes_after_commit(Time horizon) const;
  // Once this is called, only `commit` may follow.
  void forgo_rollback();
  void commit(Time horizon);
  void roll_back();

  KeyState checkpoint(const Key& key) const;
  // Adds a key whose rows from `kept` on are `rows`. The first of those must exist, to name it.
  Key& load(const Store& source, Extent rows, Row kept, const KeyState& state);
  // The same, for a key without a history. False if it cannot be dormant.
  bool load_dormant(const Store& source, Extent rows, const Progress& progress);
  // Replaces the key's state, and its rows from `first` on. It must have the room.
  void revise(Key& key, Row first, const Store& source, Extent rows, const KeyState& state);
  void set_history(Key& key, std::unique_ptr<History> history);
  void set_watermark(Time watermark) { watermark_ = committed_watermark_ = watermark; }
  void clear();

  // What a row's texts weigh, on average.
  void set_text_bytes(int64_t bytes) { text_bytes_ = bytes; }
  int64_t rows() const { return rows_; }
  void move_texts(TextPool& pool);

 private:
  using Alarm = std::pair<Time, Key*>;
  struct IsEarlier {
    bool operator()(const Alarm& a, const Alarm& b) const {
      return std::pair(a.first, a.second->serial) < std::pair(b.first, b.second->serial);
    }
  };
  struct Weight {
    int64_t rows = 0, bytes = 0;
  };

  void name_key(const Store& source, Row row);
  Key& find_or_add(const Store& source, Row row);
  void revive(Key& key, const DormantKeys::Record& record);
  void pack_idle_keys(bool at_once);
  void remember(Key& key);
  void wake(Time watermark);
  void open_gates(Team& team);
  void build_indexes(Team& team);
  bool charge_for_index(int64_t steps, Team& team);
  std::vector<OutputBatch> evaluate(const Effort& effort);
  KeyWorker& lane(size_t worker);
  void follow_table();

  size_t first_useful_checkpoint(const Key& key, Time horizon) const;
  bool keeps_history(const Key& key, Time horizon) const;
  Time last_use(const Key& key) const;
  Weight weigh(const Key& key, Time horizon) const;
  void settle(Key& key, Time horizon);

  StreamPlan& plan_;
  TextPool& texts_;
  const bool is_scratch_;
  const std::unique_ptr<Prepared> prepared_;
  RowSpace space_;
  LiveGates gates_;
  const Program measures_;
  KeyWorker::Context context_;
  std::deque<KeyWorker> lanes_;
  KeyMap keys_;
  DormantKeys dormant_;
  int64_t busy_keys_ = 0;  // When idle ones were last packed away.
  std::set<Alarm, IsEarlier> alarms_;
  std::set<Alarm, IsEarlier> histories_;  // By their watermarks.

  std::vector<Key*> touched_;
  std::vector<Progress> before_;  // By turn. It may be longer.
  int64_t added_ = 0;
  bool has_advanced_ = false, has_revived_ = false;
  bool is_indexed_ = false;  // With the rows of this push, or there is nothing to index.
  int64_t steps_since_indexing_ = 0;
  Time watermark_ = kStartOfTime, committed_watermark_ = kStartOfTime;

  int64_t serials_ = 0;
  int64_t rows_ = 0, bytes_ = 0;  // The bytes are those beside the rows.
  int64_t text_bytes_ = 0;
  Stats stats_;
  Decision decision_{"sequential", 1, "the pushes are small"};
  std::string name_;
  std::vector<Extent> ungated_;
};

}  // namespace spectre
