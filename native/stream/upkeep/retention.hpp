// What must stay of each key after a push, and what all of that weighs.
#pragma once

#include "stream/upkeep/histories.hpp"

namespace spectre {

class Retention {
 public:
  Retention(const StreamPlan& plan, const RowSpace& space) : plan_(plan), space_(space) {}

  // Of the keys, as each was last accounted for.
  Weight total() const { return total_; }

  // Nothing, for a key that is finished.
  Weight weigh(const Key& key, PushEnd end) const;
  void account(Key& key, Weight weight) {
    total_ += weight - key.weight;
    key.weight = weight;
  }

  // A hopping window that holds the key's last row may have finished early, and must not open
  // again. And a quiet period must not be forgotten. So the key stays until this time.
  Time last_use(const Key& key) const;

 private:
  const StreamPlan& plan_;
  const RowSpace& space_;
  Weight total_;
};

}  // namespace spectre
