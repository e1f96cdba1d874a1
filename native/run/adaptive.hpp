// Runs one partition's dependent windows on as many workers as pay, which it measures as it goes.
//
// It is taken in epochs, sequential or speculative. An epoch's pace is the matcher steps
// that it committed in a second, which does not change with the data as rows a second would. Now
// and then one short epoch tries another number of workers, and the wait for the next trial grows
// with each that loses. So trials cost a few percent, yet a change in conflicts is noticed.
#pragma once

#include <string>

#include "speculate/workers.hpp"

namespace spectre {

struct Decision {
  const char* strategy = "sequential";
  int workers = 1;
  std::string reason;
};

// Returns what it did for most of the time.
Decision run_adaptively(GroupState group, Extent rows, Scheduler& scheduler, Team& team);

// On all workers. Outside experiments, one of them carries on alone for as long as trials show that
// to be much faster.
Decision run_speculatively(GroupState group, Extent rows, Scheduler& scheduler, Team& team);

}  // namespace spectre
