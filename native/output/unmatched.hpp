// WITH UNMATCHED ROWS: the rows that lie in no match, and start no empty one.
#pragma once

#include <deque>

#include "match/bound/match_list.hpp"

namespace spectre {

// Unmatched rows stand among the matches, as entries whose spans have this variable.
inline constexpr int kUnmatched = -1;

inline bool is_unmatched(std::span<const Span> spans) {
  return !spans.empty() && spans[0].label.variable == kUnmatched;
}

// Adds those of `rows`, apart from the `undecided` ones. The matches must be contiguous, and in the
// order of their start rows. Returns the row up to which all are accounted for.
Row insert_unmatched_rows(std::deque<MatchList>& pieces, Extent rows,
                          std::span<const Extent> undecided);

}  // namespace spectre
