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

  // For a gate that was computed in the input's order: row i becomes row `order[i]`.
  void reorder(const Row* order, int64_t size, Team& team);

  NodeId filter;
  bool null_is_doubt;  // NULL does not protect a residual that can fail.
  Bitmap rows;         // On which it holds, or is in doubt.
  Bitmap doubt;
  std::atomic<bool> has_doubt = false;
};

// `filters` has the Block shape, and a result for each gate.
void compute_gates(const Program& filters, std::span<Gate* const> gates, Team& team);

}  // namespace spectre
