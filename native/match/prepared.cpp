#include "match/prepared.hpp"

#include <set>

#include "expr/overflow.hpp"
#include "input/row_terms.hpp"
#include "match/bound/accumulator.hpp"

namespace spectre {

Demands demands_of(const Plan& plan) {
  Demands demands;
  demands.expressions = plan.measures;
  demands.expressions.insert(demands.expressions.end(), {plan.having, plan.window.before.node});
  for (const ConditionPlan& condition : plan.conditions) {
    demands.filters.insert(condition.gate());
    demands.expressions.push_back(condition.residual_can_fail ? condition.whole
                                                              : condition.residual);
    demands.expressions_in_doubt.push_back(condition.whole);
  }
  if (plan.is_timed()) demands.columns.insert(plan.order_by[0].column);
  return demands;
}

Prepared::Prepared(const Plan& query, Input& input, Accelerators allowed, Team& team, Rows rows)
    : plan(query),
      accelerators(allowed),
      table(input.table),
      code(query.pattern, query.contiguous),
      conditions(query.conditions.size()),
      input_(input) {
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Gate* gate = conditions[i].source = &input.gate(plan.conditions[i].gate());
    if (gate->has_doubt) conditions[i].doubt = gate->doubt.data();
  }
  follow_gates();
  for (Word word = 0; any_first_ && word < words_for(table.rows); ++word) update_starts(word);
  for (NodeId id = 0; id < std::ssize(plan.graph.nodes); ++id) {
    const Node& node = plan.graph.nodes[id];
    if (node.op == Op::Aggregate) arguments_.emplace(id, compile(node.args, Shape::Block));
  }
  const bool has_doubt = std::ranges::any_of(conditions, &Condition::doubt);
  find_failures(rows, team);
  may_raise = has_doubt || std::ranges::any_of(conditions, &Condition::residual_can_fail);
  monotone = plan.monotone && accelerators.memo && !has_doubt;
  narrow_gates();
  if (accelerators.bulk && revisits_rows()) {
    for (const ConditionPlan& condition : plan.conditions) {
      if (condition.residual == kNoNode || condition.row_key != kNoNode) continue;
      compute_row_terms(plan.graph, condition.residual, input.table, input.kernels, team);
    }
  }
  for (VariableId variable = 0; variable < std::ssize(conditions); ++variable) {
    analyse(variable, team);
  }
  if (plan.having != kNoNode) having.emplace(compile({&plan.having, 1}, Shape::Single));
  if (plan.window.has_deadlines()) {
    deadline.emplace(compile({&plan.window.before.node, 1}, Shape::Single));
  }
  list_look_backs();
  windows_contend = plan.consumes && look_backs.empty();
  compile_exits();
  if (rows == Rows::Final) drop_hopeless_starts(team);
}

void Prepared::find_failures(Rows rows, Team& team) {
  OverflowProof proof(plan.graph, table, team);
  const bool may_prove = rows == Rows::Final && accelerators.lookahead;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const ConditionPlan& given = plan.conditions[i];
    conditions[i].residual_can_fail =
        given.residual_can_fail && !(may_prove && proof.is_safe(given.residual));
  }
}

void Prepared::list_look_backs() {
  std::set<NodeId> listed;
  const auto list = [&](NodeId id, int step) {
    if (listed.insert(id).second) look_backs.push_back({id, step});
    const Node& node = plan.graph.nodes[id];
    looks_at_first_row |= node.place.set == 0 && !node.place.from_last;
    watch_runs_read_by(node);
  };
  const int accept = static_cast<int>(code.steps().size()) - 1;
  if (having) {
    for (const int input : having->inputs()) list(having->instructions()[input].id, accept);
  }
  for (int step = accept; step-- > 0;) {
    for (const VariableId variable : code[step].variables) {
      for (const NodeId id : conditions[variable].looks_at) list(id, step);
    }
  }
}

void Prepared::watch_runs_read_by(const Node& node) {
  const bool near_labels = node.op == Op::Classifier && node.place.shift != 0;
  const bool is_very_first =
      node.op != Op::Aggregate && !node.place.from_last && node.place.index == 0;
  if (node.op == Op::MatchNumber || (is_very_first && !near_labels)) return;
  const std::vector<uint8_t>& members = plan.graph.sets[std::max(node.place.set, 0)];
  for (size_t variable = 0; variable < members.size(); ++variable) {
    conditions[variable].is_watched |= members[variable] || near_labels;
  }
}

// Consumed rows do not break contiguity, and a failing path may have to be taken for its error.
void Prepared::narrow_gates() {
  if (!accelerators.lookahead || !plan.contiguous || plan.consumes || may_raise || table.open)
    return;
  std::vector<const Mask*> filters;
  for (const Condition& condition : conditions) filters.push_back(condition.filter);
  lookahead_ = look_ahead(plan.pattern, filters, table.bounds);
  if (!lookahead_) return;
  starts = lookahead_->starts.data();
  for (size_t variable = 0; variable < conditions.size(); ++variable) {
    const std::vector<Mask>& usable = lookahead_->usable[variable];
    if (!usable.empty()) conditions[variable].gate = usable.data();
  }
}

// A search that is bound to fail must still be made if it may raise, or if rows may yet come.
void Prepared::drop_hopeless_starts(Team& team) {
  const WindowPlan& window = plan.window;
  if (!accelerators.lookahead || may_raise || table.open || !window.anchored() ||
      window.has_deadlines()) {
    return;
  }
  Reach reach;
  if (window.measure == WindowPlan::Measure::Distance) {
    reach.times = &table.columns[plan.order_by[0].column];
    if (reach.times->kind() != Kind::Int || reach.times->may_have_nulls()) return;
    reach.most = static_cast<uint64_t>(std::min<Wide>(window.size.exact / window.scale, kAll));
  } else if (lookahead_ || table.partitions() < 2) {
    return;
  } else if (window.measure == WindowPlan::Measure::Events) {
    reach.most = static_cast<uint64_t>(std::min<Wide>(window.size.exact, kAll));
  }
  std::vector<const Mask*> gates;
  for (const Condition& condition : conditions) gates.push_back(condition.gate);
  hopeful = find_hopeful_starts(plan.pattern, gates, starts, table, reach, team);
  if (hopeful) starts = hopeful->rows.data();
}

// A guess at whether the searches will come to a row several times.
bool Prepared::revisits_rows() const {
  constexpr int64_t kUsualReach = 1024;
  const auto looks_back = [](const ConditionPlan& each) { return each.residual != kNoNode; };
  if (plan.contiguous || table.open || std::ranges::none_of(plan.conditions, looks_back))
    return false;
  const bool is_counted = plan.window.measure == WindowPlan::Measure::Events;
  const Wide reach = is_counted ? std::min<Wide>(plan.window.size.exact, table.rows) : kUsualReach;
  return count_bits(starts, table.rows) * reach > 4 * table.rows;
}

void Prepared::follow_gates() {
  for (Condition& condition : conditions) {
    condition.filter = condition.gate = condition.source->rows.data();
    if (condition.doubt) condition.doubt = condition.source->doubt.data();
  }
  std::set<const Mask*> gates;
  for (const VariableId variable : code.first_variables()) gates.insert(conditions[variable].gate);
  first_gates_.assign(gates.begin(), gates.end());
  const bool is_one_gate = gates.size() == 1 && code.fewest_rows() > 0;
  any_first_ = is_one_gate ? Bitmap() : Bitmap(table.rows);
  starts = is_one_gate ? first_gates_[0] : any_first_.data();
}

void Prepared::update_starts(Word word) {
  if (!any_first_) return;
  any_first_[word] = code.fewest_rows() == 0 ? kAll : 0;
  for (const Mask* gate : first_gates_) any_first_[word] |= gate[word];
}

void Prepared::analyse(VariableId variable, Team& team) {
  const ConditionPlan& given = plan.conditions[variable];
  Condition& condition = conditions[variable];
  condition.needs_evaluation = condition.doubt || given.residual != kNoNode;
  if (condition.doubt || given.residual_can_fail) {
    condition.whole.emplace(compile({&given.whole, 1}, Shape::Single));
  }
  if (given.residual == kNoNode) return;

  const Program& single = condition.single.emplace(compile({&given.residual, 1}, Shape::Single));
  bool varies_by_row = false;
  condition.sees_first_row_only = true;
  for (const int input : single.inputs()) {
    const Node& node = *single.instructions()[input].node;
    condition.looks_at.push_back(single.instructions()[input].id);
    condition.sees_first_row_only &= node.op == Op::Column && node.place.set == 0 &&
                                     !node.place.from_last && node.place.index == 0;
    if (node.op == Op::MatchNumber) continue;
    const bool near_labels = node.op == Op::Classifier && node.place.shift != 0;
    const std::vector<uint8_t>& members = plan.graph.sets[std::max(node.place.set, 0)];
    const bool is_first = node.op != Op::Aggregate && !node.place.from_last;
    varies_by_row |= near_labels || (node.op == Op::Aggregate && members[variable]);
    if (members[variable] && is_first) condition.own_firsts.push_back(node.place);
    condition.follows_itself |= near_labels || (members[variable] && !is_first);
  }
  if (!accelerators.bulk) return;
  if (varies_by_row) return compile_run(variable);
  // A contiguous match often ends within a row or two, and the rest of the block would be wasted.
  Program block = compile({&given.residual, 1}, Shape::Block);
  if (!plan.contiguous || !(condition.follows_itself || block.works_by_row())) {
    condition.block.emplace(std::move(block));
  }
  if (given.row_key == kNoNode || !accelerators.index) return;
  condition.match_key.emplace(compile({&given.match_key, 1}, Shape::Single));
  condition.index_decides = plan.graph.nodes[given.residual].op == Op::Equal &&
                            plan.graph.nodes[given.row_key].kind == Kind::Int;
  build_index(variable, team);
}

// Whether its value for a row of `tested` can be had for each row of a run, without binding them.
bool Prepared::is_known_ahead(NodeId id, VariableId running, VariableId tested) const {
  const Node& node = plan.graph.nodes[id];
  if (node.op == Op::MatchNumber) return true;
  if (node.op == Op::Classifier) return false;
  const std::vector<uint8_t>& members = plan.graph.sets[node.place.set];
  if (!members[running]) return !members[tested];
  if (node.op != Op::Aggregate) return !node.place.from_last && node.place.index == 0;
  return node.args.empty() || Accumulator::can_preview(node, arguments_of(id));
}

void Prepared::compile_exits() {
  constexpr size_t kMostPrograms = 64;
  if (!plan.contiguous || !accelerators.bulk) return;
  const auto calls_host = [](const Node* node) { return node->op == Op::Host; };
  size_t programs = 0;
  for (const Step& step : code.steps()) {
    if (step.variables.size() != 1 || !step.greedy || step.maximum - step.minimum < kLanes)
      continue;
    const VariableId running = step.variables[0];
    for (VariableId exit = 0; conditions[running].is_watched && exit < std::ssize(conditions);
         ++exit) {
      Condition& condition = conditions[exit];
      const NodeId residual = plan.conditions[exit].residual;
      const auto is_known = [&](NodeId id) { return is_known_ahead(id, running, exit); };
      if (!condition.single || condition.doubt ||
          !std::ranges::all_of(condition.looks_at, is_known) ||
          std::ranges::any_of(plan.graph.reachable({residual}), calls_host))
        continue;
      if (++programs > kMostPrograms) return;
      condition.exits.try_emplace(running, plan.graph, table, std::span(&residual, 1), Shape::Block,
                                  input_.kernels, running);
    }
  }
}

void Prepared::compile_run(VariableId variable) {
  const auto is_known = [&](NodeId id) { return is_known_ahead(id, variable, variable); };
  if (!plan.contiguous || !std::ranges::all_of(conditions[variable].looks_at, is_known)) return;
  Program run(plan.graph, table, {&plan.conditions[variable].residual, 1}, Shape::Block,
              input_.kernels, variable);
  if (!run.works_by_row()) conditions[variable].run.emplace(std::move(run));
}

void Prepared::build_index(VariableId variable, Team& team) {
  const ConditionPlan& given = plan.conditions[variable];
  Condition& condition = conditions[variable];
  if (!condition.match_key || condition.doubt || table.rows > EqualityIndex::kMostRows) return;
  const Program row_key = compile({&given.row_key, 1}, Shape::Block);
  std::optional<Program> start_key;
  if (condition.sees_first_row_only && !given.residual_can_fail)
    start_key.emplace(compile({&given.match_key, 1}, Shape::Starts));
  condition.index.emplace(EqualityIndex::Keys{&row_key, condition.gate},
                          EqualityIndex::Keys{start_key ? &*start_key : nullptr, starts}, team);
  if (given.residual_can_fail && !condition.index->has_every_row()) condition.index.reset();
}

}  // namespace spectre
