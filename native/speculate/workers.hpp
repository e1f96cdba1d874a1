// Two ways to drive a scheduler until it is done: on real threads, and in virtual time.
#pragma once

#include <limits>

#include "speculate/scheduler.hpp"
#include "threads/team.hpp"

namespace spectre {

// After `seconds` the scheduler winds down.
void run_on_threads(Scheduler& scheduler, Team& team, int workers,
                    double seconds = std::numeric_limits<double>::infinity());

// One thread plays all workers, and a seed replays the same interleaving. The time that the run
// would have taken goes to `Stats::simulated_seconds`.
void simulate(Scheduler& scheduler, int workers, Interrupt& interrupt);

}  // namespace spectre
