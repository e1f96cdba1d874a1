// The earlier states of keys, from which a repair can start, for as long as one may come.
#pragma once

#include "stream/keys/row_space.hpp"
#include "stream/upkeep/alarms.hpp"

namespace spectre {

// Where the stream stands once the push in hand is over.
struct PushEnd {
  Time watermark;
  Time horizon;  // No repair will reach before it.
  bool has_advanced;

  bool has_evaluated(const Key& key) const { return has_advanced && key.turn >= 0; }
};

class Histories {
 public:
  explicit Histories(const RowSpace& space) : space_(space) {}

  // Before a push changes the key.
  void remember(Key& key);
  void set(Key& key, std::unique_ptr<History> history);

  // Those that a repair could still start from. Without any, the present state holds for every
  // event that can still come.
  static std::span<const KeyState> useful_states(const Key& key, PushEnd end);
  void keep_useful_states(Key& key, PushEnd end);

  // The keys whose whole history lies before the horizon, the oldest first.
  template <class Visit>
  void for_each_expired(Time horizon, Visit visit) const {
    if (horizon == kStartOfTime) return;
    // The visit may take the key out.
    for (auto next = keys_.begin(); next != keys_.end() && next->first <= horizon;) {
      visit(*(next++)->second);
    }
  }

 private:
  const RowSpace& space_;
  KeysByTime keys_;  // By the watermarks at which they were last evaluated.
};

}  // namespace spectre
