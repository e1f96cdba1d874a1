// Works out, backwards and 64 rows at a time, the rows from which a contiguous pattern can still be
// completed. A search that keeps to them seldom starts in vain or backtracks.
//
// It goes by the filters alone, and ignores windows, anchors and the order within a
// repeated group. So it may keep a useless row, but never drops one that a match binds. It costs a
// few passes over a bitmap for each variable of the pattern.
#pragma once

#include <span>

#include "match/plan.hpp"

namespace spectre {

struct Lookahead {
  std::vector<Mask> starts;
  std::vector<std::vector<Mask>> usable;  // By variable. Empty for one that the pattern lacks.
};

// `bounds` are those of the partitions. Gives nothing for a pattern so long that this would cost
// more than it saves.
std::optional<Lookahead> look_ahead(const Pattern& pattern, std::span<const Mask* const> filters,
                                    std::span<const Row> bounds);

}  // namespace spectre
