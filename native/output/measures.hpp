// Turns matches into output rows.
//
// Measures are computed after matching, so speculation never computes one in vain.
#pragma once

#include <deque>

#include "match/bound/match_list.hpp"
#include "output/writer.hpp"

namespace spectre {

// The first partition's matches are numbered from `matches_before` + 1.
std::vector<OutputBatch> compute_measures(const Prepared& prepared,
                                          const std::deque<MatchList>& pieces,
                                          int64_t matches_before, Team& team);

}  // namespace spectre
