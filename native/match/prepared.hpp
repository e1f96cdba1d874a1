// A plan together with its input: all that is worked out once, and then only read by the workers.
#pragma once

#include <deque>
#include <map>

#include "input/gates.hpp"
#include "match/bound/path.hpp"
#include "match/condition.hpp"
#include "match/pattern/code.hpp"
#include "match/pattern/lookahead.hpp"
#include "match/plan.hpp"

namespace spectre {

// Something that conditions read of the match, and the last step of the pattern that does.
struct LookBack {
  NodeId node;
  int last_use;
};

class Prepared {
 public:
  // `input` has its rows, columns, offset and openness set.
  Prepared(const Plan& query, Table input, Accelerators allowed, Team& team);
  Prepared(const Prepared&) = delete;

  const Program& arguments_of(NodeId aggregate) const { return arguments_.at(aggregate); }
  Program compile(std::span<const NodeId> roots, Shape shape) const {
    return Program(plan.graph, table, roots, shape, kernels);
  }

  // A live stream calls it again, over the rows that it then has.
  void build_index(VariableId variable, Team& team);

  // Calls `visit(word, rows)` for the rows of `spans` that a match consumes.
  template <class Visit>
  void for_each_consumed(std::span<const Span> spans, Visit visit) const {
    for (const Span& span : spans) {
      if (plan.conditions[span.label.variable].consumed) visit(span.word, span.bits);
    }
  }

  const Plan& plan;
  const Accelerators accelerators;
  const Kernels& kernels;
  Table table;
  const Code code;
  std::vector<Condition> conditions;
  const Mask* starts = nullptr;  // The rows at which a match may start or a first variable raise.
  std::vector<LookBack> look_backs;  // The latest use first.
  bool looks_at_first_row = false;
  // Rows are consumed, and no condition looks at the match: overlapping windows want the same rows.
  bool windows_contend = false;
  bool may_raise = false;  // Some condition may, on this table.
  bool monotone = false;   // The plan is, and no filter raises on this table.

 private:
  void open_gates(Team& team);
  void evaluate(std::span<Gate* const> gates, Team& team) const;
  void reorder_columns(std::span<Gate* const> pending, Team& team);
  void compute_starts();
  void narrow_gates();
  bool revisits_rows() const;
  void analyse(VariableId variable, Team& team);
  void compile_run(VariableId variable);
  void list_look_backs();

  std::deque<Gate> gates_;
  Bitmap any_first_;
  std::optional<Lookahead> lookahead_;
  std::map<NodeId, Program> arguments_;
};

}  // namespace spectre
