// One query over an input: all that is worked out once, and then only read by the workers.
#pragma once

#include <map>

#include "input/input.hpp"
#include "match/bound/path.hpp"
#include "match/condition.hpp"
#include "match/pattern/code.hpp"
#include "match/pattern/hopeful_starts.hpp"
#include "match/pattern/lookahead.hpp"
#include "match/plan.hpp"

namespace spectre {

// Something that conditions read of the match, and the last step of the pattern that does.
struct LookBack {
  NodeId node;
  int last_use;
};

Demands demands_of(const Plan& plan);

class Prepared {
 public:
  enum class Rows { Growing, Final };

  // The input meets the query's demands.
  Prepared(const Plan& query, Input& input, Accelerators allowed, Team& team,
           Rows rows = Rows::Growing);
  Prepared(const Prepared&) = delete;

  const Program& arguments_of(NodeId aggregate) const { return arguments_.at(aggregate); }
  Program compile(std::span<const NodeId> roots, Shape shape) const {
    return input_.compile(roots, shape);
  }

  // A live stream calls these again: when the input's gates have been replaced, when a word of them
  // has changed, and to index the rows that it then has.
  void follow_gates();
  void update_starts(Word word);
  void build_index(VariableId variable, Team& team);

  int64_t rows_left_out() const { return input_.dropped_rows; }

  bool can_raise(VariableId variable) const {
    return conditions[variable].doubt || conditions[variable].residual_can_fail;
  }

  // Calls `visit(word, rows)` for the rows of `spans` that a match consumes.
  template <class Visit>
  void for_each_consumed(std::span<const Span> spans, Visit visit) const {
    for (const Span& span : spans) {
      if (plan.conditions[span.label.variable].consumed) visit(span.word, span.bits);
    }
  }

  const Plan& plan;
  const Accelerators accelerators;
  const Table& table;
  const Code code;
  std::vector<Condition> conditions;
  std::optional<Program> having, deadline;  // Single.
  const Mask* starts = nullptr;  // The rows at which a match may start or a first variable raise.
  std::optional<HopefulStarts> hopeful;
  std::vector<LookBack> look_backs;  // The latest use first.
  bool looks_at_first_row = false;
  // Rows are consumed, and no condition looks at the match: overlapping windows want the same rows.
  bool windows_contend = false;
  bool may_raise = false;  // Some variable, WHEN or UNTIL may, on this table.
  bool monotone = false;   // The plan is, and no filter raises on this table.

 private:
  void find_failures(Rows rows, Team& team);
  void narrow_gates();
  void drop_hopeless_starts(Team& team);
  bool revisits_rows() const;
  void analyse(VariableId variable, Team& team);
  void watch_runs_read_by(const Node& node);
  bool is_known_ahead(NodeId id, VariableId running, VariableId tested) const;
  void compile_run(VariableId variable);
  void compile_exits();
  void list_look_backs();

  const Input& input_;
  std::vector<const Mask*> first_gates_;
  Bitmap any_first_;  // Unless one gate is the starts.
  std::optional<Lookahead> lookahead_;
  std::map<NodeId, Program> arguments_;
};

// A query that shares its input with no other.
class PreparedAlone : private Input, public Prepared {
 public:
  PreparedAlone(const Plan& query, Table events, Accelerators allowed, Team& team,
                Latitude latitude = {})
      : Input(query, demands_of(query), std::move(events), select_kernels(allowed.vector), team,
              latitude),
        Prepared(query, *this, allowed, team, Rows::Final) {}

  using Prepared::compile;
  using Prepared::table;
};

}  // namespace spectre
