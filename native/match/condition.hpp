// A condition, prepared for one input.
#pragma once

#include <optional>

#include "input/gates.hpp"
#include "match/probe/equality_index.hpp"

namespace spectre {

struct Condition {
  const Gate* source = nullptr;  // The input's, which other conditions may share.
  // The rows on which it may hold or raise. Without a residual or doubts, it holds on just these.
  const Mask* filter = nullptr;
  // What the search goes by: the filter, less rows that no match can bind to the variable.
  const Mask* gate = nullptr;
  // The rows of the gate on which it cannot hold, but may raise. Null if there is none.
  const Mask* doubt = nullptr;
  bool needs_evaluation = false;
  bool residual_can_fail = false;  // On this table.

  std::optional<Program> whole;   // Single. Only if it can raise.
  std::optional<Program> single;  // The residual.
  std::optional<Program> block;   // The residual, if all rows of a block see the same match.
  std::optional<Program> run;     // The residual, if they differ only in running aggregates.
  // The same, for rows that a run of another variable gives back. By that variable.
  std::map<int, Program> exits;

  // What the residual reads of the match.
  std::vector<NodeId> looks_at;
  bool sees_first_row_only = false;
  // Whether it reads values that change with each row bound to this very variable.
  bool follows_itself = false;
  // Its FIRST places that a row of this variable may come to be.
  std::vector<Place> own_firsts;
  // Whether any condition can tell how many rows a run of this variable took.
  bool is_watched = false;

  std::optional<Program> match_key;  // Single. Only if its equality may be indexed.
  std::optional<EqualityIndex> index;
  bool index_decides = false;  // The residual holds on every row that the index gives.
};

}  // namespace spectre
