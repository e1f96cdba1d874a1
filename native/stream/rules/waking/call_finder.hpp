// One worker's part of a push: finds the pools that have work on each key, and keeps the sleepers.
//
// A new row costs a lookup for each edition that it can start or advance. If that is more than the
// keys have windows asleep, it is those that are gone through instead.
#pragma once

#include "stream/keys/touched_keys.hpp"
#include "stream/rules/forecast/picker.hpp"
#include "stream/rules/matchers/pool_matcher.hpp"
#include "stream/rules/state/journal.hpp"
#include "stream/rules/waking/new_rows.hpp"

namespace spectre {

class CallFinder {
 public:
  // Appends the calls, key by key.
  void find_calls(std::span<Key* const> keys, const TouchedKeys& touched, const Triggers& triggers,
                  const CallContext& context, std::vector<Call>& calls);

  Journal journal;
  Picker picker;

 private:
  enum class Fate { Sleeps, Wakes, Closes };

  // What the key in hand means to a pool.
  struct Mark {
    uint64_t is_open = 0, is_called = 0;  // If they have the key's stamp.
  };

  void find_calls(Key& key, const NewRows::Share& share);
  void review_tracks();
  void pursue_by(std::span<const NewRows::Hit> hits);
  void pursue_all();
  void pursue(const Trigger& trigger, size_t at);
  void open(const Trigger& trigger, Row first, Row last);
  Fate follow(const Trigger& trigger, Sleeper& sleeper, Row from, Row stages_from) const;
  Row find_any(std::span<const FilterId> filters, Row from) const;
  Row find_waker(const Trigger& trigger, Row from) const;
  bool ends_before(const Trigger& trigger, Row first, Row row) const;
  Time overdue_at(const Trigger& trigger, Row first) const;
  void call(uint32_t pool);
  void sweep_if_due();
  void sweep(const Sleeper* added = nullptr);

  Time time_at(Row row) const {
    if (plain_times_) return plain_times_[key_->placed(row)];
    return RowOrder(context_->keying).time(context_->store, key_->placed(row));
  }

  NewRows new_rows_;
  std::vector<Mark> marks_;       // By PoolWatch.
  std::vector<uint64_t> hit_at_;  // By filter: the stamp of the last key with a hit.
  uint64_t stamp_ = 0;
  std::vector<Sleeper> swept_;

  const Triggers* triggers_ = nullptr;
  const CallContext* context_ = nullptr;
  std::vector<Call>* calls_ = nullptr;
  const int64_t* plain_times_ = nullptr;  // If they are integers, and none is NULL.
  Key* key_ = nullptr;
  Extent fresh_;   // Its new rows.
  Row shift_ = 0;  // From those to the rows of the new rows.
};

}  // namespace spectre
