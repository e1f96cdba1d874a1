// The variables that every match binds, in this order, if with others between them.
#pragma once

#include "match/plan.hpp"

namespace spectre {

// Appends them, until there are `most`.
inline void list_stages(const Pattern& pattern, size_t most, std::vector<VariableId>& stages) {
  using enum Pattern::Op;
  if (stages.size() >= most) return;
  if (pattern.op == Variable || pattern.op == Each || pattern.op == Set) {
    stages.push_back(pattern.variables.back());
  } else if (pattern.op == Permute) {
    list_stages(pattern.children.back(), most, stages);
  } else if (pattern.op == Sequence || pattern.op == Exclude) {
    for (const Pattern& child : pattern.children) list_stages(child, most, stages);
  } else if (pattern.op == Repeat) {
    for (int64_t round = 0; round < pattern.minimum; ++round) {
      const size_t before = stages.size();
      list_stages(pattern.children[0], most, stages);
      if (stages.size() == before) break;
    }
  }
}

}  // namespace spectre
