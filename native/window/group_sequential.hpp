// Evaluates the windows of a share group one after another, on the true state.
#pragma once

#include <deque>

#include "window/window_queue.hpp"

namespace spectre {

class GroupSequential {
 public:
  GroupSequential(GroupState group, Interrupt& interrupt);

  // These are as Sequential's.
  Row run(Extent rows, int64_t most_steps = kEndless) {
    return group_.size() == 1 ? rules_[0].run(group_[0], rows, most_steps)
                              : run_in_turns(rows, most_steps);
  }
  Row failures_reach();
  void forget_failures();

 private:
  Row run_in_turns(Extent rows, int64_t most_steps);

  GroupState group_;
  std::deque<Sequential> rules_;
  WindowQueue queue_;
  ConsumptionNews news_;
};

}  // namespace spectre
