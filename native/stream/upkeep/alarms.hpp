// The keys that a later watermark gives work, even without a new row.
#pragma once

#include <set>

#include "stream/keys/key.hpp"

namespace spectre {

// Ties go by the keys' serials, so that no output depends on an address.
struct IsEarlierKey {
  bool operator()(const std::pair<Time, Key*>& a, const std::pair<Time, Key*>& b) const {
    return std::pair(a.first, a.second->serial) < std::pair(b.first, b.second->serial);
  }
};
using KeysByTime = std::set<std::pair<Time, Key*>, IsEarlierKey>;

class Alarms {
 public:
  Time next() const { return keys_.empty() ? kEndOfTime : keys_.begin()->first; }

  // kEndOfTime is none.
  void set(Key& key, Time alarm) {
    if (alarm == key.alarm) return;
    if (key.alarm != kEndOfTime) keys_.erase({key.alarm, &key});
    if (alarm != kEndOfTime) keys_.insert(keys_.end(), {alarm, &key});
    key.alarm = alarm;
  }

  template <class Visit>
  void for_each_due(Time watermark, Visit visit) const {
    for (auto each = keys_.begin(); each != keys_.end() && each->first <= watermark; ++each) {
      visit(*each->second);
    }
  }

 private:
  KeysByTime keys_;
};

}  // namespace spectre
