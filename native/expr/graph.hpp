// All the expressions of a query, as one graph in which arguments come before their uses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "expr/functions/registry.hpp"

namespace spectre {

using NodeId = int;
inline constexpr NodeId kNoNode = -1;

enum class Op : uint8_t {
  Constant,
  // Read from the input or the match.
  Column,
  RowNumber,
  Classifier,
  MatchNumber,
  PeriodNumber,
  Aggregate,
  And,
  Or,
  Not,
  IsNull,
  If,
  Coalesce,
  Try,
  // In the order of Comparison, and then of Arithmetic.
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Add,
  Subtract,
  Multiply,
  Divide,
  Negate,
  Absolute,
  SquareRoot,  // Of a float.
  ToFloat,
  In,      // Whether an integer is among `integers`.
  Lookup,  // The index of a text in `texts`, or -1.
  Function,
  Host,
};

enum class Fold : uint8_t { Count, Sum, SquaredError, MinBy, MaxBy, ArrayAgg };

// A row of the match: among those bound to a set of variables, the one at an index from either
// end. From there, `shift` moves over input rows.
struct Place {
  static constexpr int kCurrentRow = -1;

  int set = kCurrentRow;
  bool from_last = true;
  int64_t index = 0;
  bool running = true;
  int64_t shift = 0;

  bool is_current() const { return set == kCurrentRow; }
};

// Computes one result for each row of `args`, which holds the rows one after another.
using HostFunction =
    std::function<void(std::span<const Value> args, std::span<Value> results, Arena& arena)>;

struct Node {
  Op op = Op::Constant;
  Kind kind = Kind::Bool;
  std::vector<NodeId> args;
  std::string source;

  Value constant;  // A text constant is `texts[0]`.
  std::vector<int64_t> integers;
  std::vector<std::string> texts;
  int column = 0;
  Place place;  // Of an aggregate, only `set` and `running`.
  Fold fold = Fold::Count;
  bool distinct = false;
  const ScalarFunction* function = nullptr;
  HostFunction host;
  std::string host_identity;  // Unless it is empty, hosts that have the same give the same.
  bool can_fail = false;      // It, or one of its arguments.
  bool fails_itself = false;

  bool sees_order() const { return place.shift != 0 || op == Op::RowNumber; }
};

struct Graph {
  std::vector<Node> nodes;
  // For each set, whether each variable is in it. Set 0 holds them all.
  std::vector<std::vector<uint8_t>> sets;

  // The roots, of which some may be kNoNode, and all their arguments.
  std::vector<const Node*> reachable(std::vector<NodeId> roots) const {
    std::vector<const Node*> found;
    std::vector<bool> seen(nodes.size());
    while (!roots.empty()) {
      const NodeId id = roots.back();
      roots.pop_back();
      if (id == kNoNode || seen[id]) continue;
      seen[id] = true;
      found.push_back(&nodes[id]);
      roots.insert(roots.end(), nodes[id].args.begin(), nodes[id].args.end());
    }
    return found;
  }
};

// The reason of a failure that is no error: NEXT went past the rows that have arrived.
inline constexpr char kAwaitsRow[] = "awaits a later row";

}  // namespace spectre
