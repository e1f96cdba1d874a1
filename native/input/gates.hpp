// Evaluates filters, which see only the row, into bitmaps.
//
// One pass computes all of them, so that a column is read, and a shared subexpression computed,
// only once.
#pragma once

#include "expr/program.hpp"
#include "threads/team.hpp"

namespace spectre {

struct Gate {
  Gate(NodeId node, bool doubts_null, int64_t size)
      : filter(node), null_is_doubt(doubts_null), rows(size), doubt(size) {}

  NodeId filter;
  bool null_is_doubt;  // NULL does not protect a residual that can fail.
  Bitmap rows;         // On which it holds, or is in doubt.
  Bitmap doubt;
  std::atomic<bool> has_doubt = false;
};

// `filters` has the Block shape, and a result for each gate.
void compute_gates(const Program& filters, std::span<Gate* const> gates, Team& team);

// For gates that were computed in the input's order: row i moves to `table.places[i]`.
void reorder_gates(std::span<Gate* const> gates, const Table& table, Team& team);

}  // namespace spectre
