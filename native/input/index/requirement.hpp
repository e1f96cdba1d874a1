// What a filter requires of one column: some values, a range or a substring.
//
// The invariant: on a row whose value is present and does not meet the requirement, the filter is
// false and raises nothing. On a NULL it is not true.
#pragma once

#include <limits>

#include "expr/graph.hpp"

namespace spectre {

// Numbers are indexed by a key that never falls as they grow. That of an integer is the integer.
int64_t index_key(const Value& number);

struct KeyRange {
  int64_t least = std::numeric_limits<int64_t>::min();
  int64_t greatest = std::numeric_limits<int64_t>::max();

  auto operator<=>(const KeyRange&) const = default;
};

struct Requirement {
  enum class Form { Texts, Numbers, Substrings };

  Form form;
  int column;
  std::vector<KeyRange> ranges = {};         // They ascend, and do not overlap.
  std::vector<std::string_view> texts = {};  // Any one will do. They point into the graph.
  // The terms that are true on every row that meets it, and NULL on a NULL.
  std::vector<NodeId> settles = {};
};

// The operands of a chain of ANDs, or of ORs, from the left.
std::vector<NodeId> terms_of(const Graph& graph, NodeId root, Op chain);

// Each of them holds for the conjunction of `terms`.
std::vector<Requirement> requirements_of(const Graph& graph, std::span<const NodeId> terms);

}  // namespace spectre
