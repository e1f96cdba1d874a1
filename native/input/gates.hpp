// Evaluates filters, which see only the row, into bitmaps.
//
// One pass computes all of them, so that a column is read, and a shared subexpression computed,
// only once.
#pragma once

#include "expr/evaluator.hpp"
#include "input/input_plan.hpp"
#include "threads/team.hpp"

namespace spectre {

struct Gate {
  Gate(Filter of, int64_t size) : filter(of), rows(size), doubt(size) {}

  struct Block {
    Mask rows, doubt;
  };
  // What the filter's result on these lanes makes of them.
  Block read(const Register& result, Mask lanes) {
    const Mask unsure = (result.failed | (filter.null_is_doubt ? result.nulls : 0)) & lanes;
    if (unsure != 0) has_doubt.store(true, std::memory_order_relaxed);
    return {(result.is_true() & lanes) | unsure, unsure};
  }

  void set_in_doubt(Row row) {
    rows.set(row);
    doubt.set(row);
    has_doubt.store(true, std::memory_order_relaxed);
  }

  const Filter filter;
  Bitmap rows;  // On which it holds, or is in doubt.
  Bitmap doubt;
  std::atomic<bool> has_doubt = false;
};

// `filters` has the Block shape, and a result for each gate.
void compute_gates(const Program& filters, std::span<Gate* const> gates, Team& team);

// For gates that were computed in the input's order.
void reorder_gates(std::span<Gate* const> gates, const Placement& placement, Team& team);

}  // namespace spectre
