// A query as the core runs it. The fields mirror spectre/engine/lowering.py.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "input/input_plan.hpp"

namespace spectre {

using VariableId = int;

struct Pattern {
  enum class Op {
    Variable,
    Not,
    Each,
    Set,
    Sequence,
    Alternation,
    Permute,
    Repeat,
    Exclude,
    Start,
    End
  };
  static constexpr int64_t kUnbounded = kEndless;

  Op op = Op::Sequence;
  std::vector<VariableId> variables;
  std::vector<Pattern> children;
  int64_t minimum = 1;
  int64_t maximum = 1;
  bool greedy = true;
};

// A condition is `filter AND residual`. The filter sees only the row and becomes a bitmap.
struct ConditionPlan {
  std::string name;
  NodeId whole = kNoNode;  // As written, which decides what raises.
  NodeId filter = kNoNode;
  NodeId residual = kNoNode;
  bool residual_can_fail = false;
  // The residual implies `row_key = match_key`; the first sees only the row, the second never.
  // Where the two differ and neither is NULL, it does not raise either.
  NodeId row_key = kNoNode;
  NodeId match_key = kNoNode;
  // In the same way, it implies that the one has, on the row, the value that the other has on the
  // match's first row. Only a plan that overtakes has these.
  NodeId tie_of_row = kNoNode;
  NodeId tie_of_first_row = kNoNode;
  bool consumed = false;

  Filter gate() const { return {filter, residual_can_fail}; }
};

// A length or a time on the first sort key: `real` if that is a float, or else `exact`.
struct Distance {
  Wide exact = 0;
  double real = 0;

  bool is_never() const { return real != real; }
};

// A time that no watermark reaches.
inline constexpr Distance kNever{Wide{3} << 125, std::numeric_limits<double>::quiet_NaN()};

// BEFORE. A 1 of its value is so many of the key's stored unit.
struct DeadlinePlan {
  NodeId node = kNoNode;
  Wide numerator = 1, denominator = 1;
};

struct WindowPlan {
  enum class Opens { Row, Variable, Every, When };
  enum class Measure { None, Events, Distance };

  Opens opens = Opens::Row;
  Measure measure = Measure::None;
  Distance size, hop;
  int64_t scale = 1;  // Exact distances are in 1/scale of the key's unit.
  int when = -1;      // Conditions, after those of the variables.
  int until = -1;
  DeadlinePlan before;
  int64_t periods = 1;  // If there are several, each is `hop` long.
  int64_t limit = kEndless;
  std::string key_name;
  std::optional<Distance> watermark;  // In an open input, no row will come before this.

  // Whether a match starts at the window's first row.
  bool anchored() const { return opens == Opens::Row || opens == Opens::Variable; }
  bool has_deadlines() const { return before.node != kNoNode; }
  // Whether the watermark has work for windows in the order in which they open.
  bool closes_in_order() const { return !has_deadlines() && periods == 1; }
};

struct SkipPlan {
  enum class To { PastLastRow, NextRow, First, Last, For };

  To to = To::PastLastRow;
  int set = 0;
  Distance duration;  // In the window's units.
};

enum class RowsPerMatch { One, All, AllOmitEmpty, AllWithUnmatched };

// Where windows wait: which of a live stream's may still finish before an earlier one.
enum class Overtaking {
  Never,
  ByTie,   // Those whose first rows differ in the one value that all variables are tied to.
  ByRows,  // Those that use no row which the earlier one may yet find.
};

struct Plan : InputPlan {
  std::vector<ConditionPlan> conditions;
  Pattern pattern;
  NodeId having = kNoNode;  // It reads the match, and no current row.
  bool contiguous = true;
  WindowPlan window;
  SkipPlan skip;
  RowsPerMatch rows = RowsPerMatch::One;
  std::vector<NodeId> measures;
  std::vector<ValueShape> measure_shapes;
  int64_t search_steps = 0;
  int64_t search_memory = 0;

  bool consumes = false;
  bool defines_read_match_number = false;
  bool windows_interact = false;  // A window's matches can change those of later ones.
  bool windows_wait = false;      // Or they can change the rows that are output for later ones.
  Overtaking overtaking = Overtaking::Never;
  // SKIP TILL NEXT MATCH with no NOT or HAVING, and conditions that see only the row and the first
  // row and cannot fail on the match. Then fewer rows to choose from never turn a failure into a
  // match.
  bool monotone = false;
  // In a live stream: an evaluation that raises counts as NULL, and its row is reported.
  bool skips_errors = false;

  // Whether something is measured on the first sort key.
  bool is_timed() const {
    return window.measure == WindowPlan::Measure::Distance || window.has_deadlines() ||
           skip.to == SkipPlan::To::For;
  }
};

// Each can be switched off, and none changes a result.
struct Accelerators {
  bool vector = true;     // Vector instructions.
  bool bulk = true;       // Binding, counting and skipping rows a word at a time.
  bool memo = true;       // Remembering failures.
  bool index = true;      // Hash indexes on equalities.
  bool lookahead = true;  // Leaving out paths that later rows are known to defeat.
};

}  // namespace spectre
