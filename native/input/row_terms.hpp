// Where windows overlap, a residual meets each row many times. Its parts that see only the row are
// computed once instead, and then read like columns.
#pragma once

#include "columns/kernels.hpp"
#include "columns/table.hpp"
#include "expr/graph.hpp"
#include "threads/team.hpp"

namespace spectre {

// Adds to `table.terms`. A part that fails on some row is left to the search, which may not reach
// it.
void compute_row_terms(const Graph& graph, NodeId residual, Table& table, const Kernels& kernels,
                       Team& team);

}  // namespace spectre
