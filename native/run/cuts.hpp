// One partition on several workers, where all that a window hands on is the next start row.
//
// Each worker runs a cut of the rows as if no match reached into it, in stretches that grow. A
// stretch stands only if it began at the start row that its predecessor ended on. Runs that once
// agree on a start agree from there on, so mostly only the first short stretches of a cut are run
// again.
#pragma once

#include "window/sequential.hpp"

namespace spectre {

// Appends the matches of the first rows to `pieces`, and returns the row after those. That is the
// first of `rows` if the plan or their number does not suit cuts.
Row run_in_cuts(PartitionState& state, Extent rows, Team& team, std::vector<MatchList>& pieces);

}  // namespace spectre
