// Speculates only on what consumption cannot change: the rows on which a condition holds for a
// start.
//
// Workers take *legs* of consecutive windows in turn. While it waits for the baton, a worker
// *scouts* its leg into a sheet. With the baton it evaluates the leg on the true state, and
// computes only what the sheet lacks. So nothing is checked or rolled back, whatever the conflict,
// and the true run never waits for a scout. The gain ends where binding the rows is all that is
// left.
#pragma once

#include "threads/team.hpp"
#include "window/sequential.hpp"

namespace spectre {

bool suits_relay(GroupState group);

// Takes on windows for about so long. Returns the row before which they are done.
Row run_in_relay(PartitionState& state, Extent rows, Team& team, int workers, double seconds);

}  // namespace spectre
