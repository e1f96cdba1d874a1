// Proves, from the size of the values in a table's columns, that an expression cannot fail.
//
// Any integer sum or product may overflow, as far as its type can tell. A search must then take
// every path that could meet the error, even one that is bound to fail.
#pragma once

#include <map>
#include <optional>

#include "columns/table.hpp"
#include "expr/graph.hpp"
#include "threads/team.hpp"

namespace spectre {

class OverflowProof {
 public:
  // The table must not change.
  OverflowProof(const Graph& graph, const Table& table, Team& team)
      : graph_(graph), table_(table), team_(team) {}

  // For an expression of which some node fails itself.
  bool is_safe(NodeId root);

 private:
  // The greatest absolute value of an integer node, or more.
  Wide magnitude_of(const Node& node);
  Wide magnitude_of(NodeId id);
  Wide magnitude_in(const Column& column) const;

  const Graph& graph_;
  const Table& table_;
  Team& team_;
  std::map<NodeId, Wide> of_nodes_;
  std::map<int, Wide> of_columns_;
};

}  // namespace spectre
