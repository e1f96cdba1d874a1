// Turns matches into output rows.
//
// Measures are computed after matching, so speculation never computes one in vain. Each output row
// is a lane: the match is read for its inputs, and the expressions run on 64 rows at a time.
#pragma once

#include <deque>

#include "match/match_list.hpp"
#include "match/prepared.hpp"
#include "output/column_builder.hpp"

namespace spectre {

struct OutputBatch {
  std::vector<Row> rows;  // In the input: the current row, or for one row per match the start row.
  std::vector<ColumnBuilder> columns;
};

// The first partition's matches are numbered from `matches_before` + 1.
std::vector<OutputBatch> compute_measures(const Prepared& prepared,
                                          const std::deque<MatchList>& pieces,
                                          int64_t matches_before, Team& team);

}  // namespace spectre
