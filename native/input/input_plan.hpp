// What several queries must have in common to share one input, and what each asks of it.
#pragma once

#include <set>

#include "expr/graph.hpp"
#include "input/order/sorting.hpp"

namespace spectre {

struct InputPlan {
  Graph graph;
  std::vector<int> partition_by;
  std::vector<SortKey> order_by;
  std::vector<int> columns_in_order;  // Those that expressions and windows may read.
};

// An expression that sees only the row.
struct Filter {
  NodeId node;
  bool null_is_doubt;  // NULL does not protect a residual that can fail.

  auto operator<=>(const Filter&) const = default;
};

// Only what is asked for here is computed, and only those columns are put in order.
struct Demands {
  std::set<Filter> filters;
  std::set<int> columns;
  std::vector<NodeId> expressions;
  std::vector<NodeId> expressions_in_doubt;  // Read only if some filter raises.
};

}  // namespace spectre
