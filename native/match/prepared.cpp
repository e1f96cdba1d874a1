#include "match/prepared.hpp"

#include <set>

#include "input/order/grouping.hpp"
#include "input/row_terms.hpp"
#include "match/bound/accumulator.hpp"

namespace spectre {
namespace {

// Moving more bitmaps than this costs more than moving a column.
constexpr size_t kMostEarlyGates = 32;

bool sees_order(const Node& node) { return node.place.shift != 0 || node.op == Op::RowNumber; }

}  // namespace

Prepared::Prepared(const Plan& query, Table input, Accelerators allowed, Team& team)
    : plan(query),
      accelerators(allowed),
      kernels(select_kernels(allowed.vector)),
      table(std::move(input)),
      code(query.pattern, query.contiguous),
      conditions(query.conditions.size()) {
  group_rows(table, plan.partition_by, team);
  sort_rows(table, plan.order_by, kernels, team);
  open_gates(team);
  for (NodeId id = 0; id < std::ssize(plan.graph.nodes); ++id) {
    const Node& node = plan.graph.nodes[id];
    if (node.op == Op::Aggregate) arguments_.emplace(id, compile(node.args, Shape::Block));
  }
  const bool has_doubt = std::ranges::any_of(conditions, &Condition::doubt);
  may_raise = has_doubt || std::ranges::any_of(plan.conditions, &ConditionPlan::residual_can_fail);
  monotone = plan.monotone && accelerators.memo && !has_doubt;
  compute_starts();
  narrow_gates();
  if (accelerators.bulk && revisits_rows()) {
    for (const ConditionPlan& condition : plan.conditions) {
      if (condition.residual == kNoNode || condition.row_key != kNoNode) continue;
      compute_row_terms(plan.graph, condition.residual, table, kernels, team);
    }
  }
  for (VariableId variable = 0; variable < std::ssize(conditions); ++variable) {
    analyse(variable, team);
  }
  list_look_backs();
  windows_contend = plan.consumes && look_backs.empty();
}

void Prepared::list_look_backs() {
  std::set<NodeId> listed;
  for (int step = static_cast<int>(code.steps().size()); step-- > 0;) {
    for (const VariableId variable : code[step].variables) {
      for (const NodeId id : conditions[variable].looks_at) {
        if (listed.insert(id).second) look_backs.push_back({id, step});
        const Place& place = plan.graph.nodes[id].place;
        looks_at_first_row |= place.set == 0 && !place.from_last;
      }
    }
  }
}

// Where it can, a filter is evaluated before the rows move: its bits are less to move than its
// texts.
void Prepared::open_gates(Team& team) {
  std::map<std::pair<NodeId, bool>, Gate*> gate_of;
  std::vector<Gate*> early, late;
  for (const ConditionPlan& condition : plan.conditions) {
    Gate*& gate = gate_of[{condition.filter, condition.residual_can_fail}];
    if (gate) continue;
    gate = &gates_.emplace_back(condition.filter, condition.residual_can_fail, table.rows);
    const bool is_early = table.order && plan.graph.nodes[condition.filter].op != Op::Constant &&
                          std::ranges::none_of(plan.graph.reachable({condition.filter}),
                                               [](const Node* node) { return sees_order(*node); });
    (is_early ? early : late).push_back(gate);
  }
  if (early.size() > kMostEarlyGates) {
    late.insert(late.end(), early.begin(), early.end());
    early.clear();
  }
  evaluate(early, team);
  reorder_gates(early, table, team);
  if (table.order) reorder_columns(late, team);
  evaluate(late, team);

  for (size_t i = 0; i < conditions.size(); ++i) {
    const Gate& gate = *gate_of[{plan.conditions[i].filter, plan.conditions[i].residual_can_fail}];
    conditions[i].filter = conditions[i].gate = gate.rows.data();
    if (gate.has_doubt) conditions[i].doubt = gate.doubt.data();
  }
}

void Prepared::evaluate(std::span<Gate* const> gates, Team& team) const {
  std::vector<NodeId> filters;
  for (const Gate* gate : gates) filters.push_back(gate->filter);
  if (!gates.empty()) compute_gates(compile(filters, Shape::Block), gates, team);
}

// Only those that are still to be read.
void Prepared::reorder_columns(std::span<Gate* const> pending, Team& team) {
  const bool has_doubt =
      std::ranges::any_of(gates_, [](const Gate& gate) { return gate.has_doubt.load(); });
  std::vector<NodeId> roots = plan.measures;
  for (const Gate* gate : pending) roots.push_back(gate->filter);
  for (const ConditionPlan& condition : plan.conditions) {
    roots.push_back(has_doubt || condition.residual_can_fail ? condition.whole
                                                             : condition.residual);
  }
  std::set<int> read;
  for (const Node* node : plan.graph.reachable(roots)) {
    if (node->op == Op::Column) read.insert(node->column);
  }
  if (plan.window.measure == WindowPlan::Measure::Distance) read.insert(plan.order_by[0].column);
  for (const int column : plan.columns_in_order) {
    if (!read.contains(column)) continue;
    table.columns[column] = table.columns[column].reordered(table.places.data(), team);
  }
  table.places = {};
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

// A guess at whether the searches will come to a row several times.
bool Prepared::revisits_rows() const {
  constexpr int64_t kUsualReach = 1024;
  const auto looks_back = [](const ConditionPlan& each) { return each.residual != kNoNode; };
  if (plan.contiguous || table.open || std::ranges::none_of(plan.conditions, looks_back))
    return false;
  int64_t searches = 0;
  for (Word word = 0; word < words_for(table.rows); ++word) searches += std::popcount(starts[word]);
  const bool is_counted = plan.window.measure == WindowPlan::Measure::Events;
  const Wide reach = is_counted ? std::min<Wide>(plan.window.size.exact, table.rows) : kUsualReach;
  return searches * reach > 4 * table.rows;
}

void Prepared::compute_starts() {
  std::set<const Mask*> gates;
  for (const VariableId variable : code.first_variables()) gates.insert(conditions[variable].gate);
  const bool anywhere = code.fewest_rows() == 0;
  if (gates.size() == 1 && !anywhere) {
    starts = *gates.begin();
    return;
  }
  const Bitmap& any = any_first_ = Bitmap(table.rows);
  for (Word word = 0; word < words_for(table.rows); ++word) {
    any[word] = anywhere ? kAll : 0;
    for (const Mask* gate : gates) any[word] |= gate[word];
  }
  starts = any.data();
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
    if (is_first && node.place.index == 0 && !near_labels) continue;
    for (size_t other = 0; other < members.size(); ++other) {
      conditions[other].is_watched |= members[other] || near_labels;
    }
  }
  if (!accelerators.bulk) return;
  if (varies_by_row) return compile_run(variable);
  // A contiguous match often ends within a row or two, and the rest of the block would be wasted.
  Program block = compile({&given.residual, 1}, Shape::Block);
  if (!plan.contiguous || !(condition.follows_itself || block.works_by_row())) {
    condition.block.emplace(std::move(block));
  }
  if (given.row_key != kNoNode && accelerators.index && !condition.doubt)
    build_index(variable, team);
}

void Prepared::compile_run(VariableId variable) {
  const auto is_known_ahead = [&](NodeId id) {
    const Node& node = plan.graph.nodes[id];
    if (node.op == Op::MatchNumber) return true;
    if (node.op == Op::Classifier) return false;
    if (!plan.graph.sets[node.place.set][variable]) return true;
    if (node.op != Op::Aggregate) return !node.place.from_last && node.place.index == 0;
    return node.args.empty() || Accumulator::can_preview(node, arguments_of(id));
  };
  if (!plan.contiguous || !std::ranges::all_of(conditions[variable].looks_at, is_known_ahead))
    return;
  Program run(plan.graph, table, {&plan.conditions[variable].residual, 1}, Shape::Block, kernels,
              variable);
  if (!run.works_by_row()) conditions[variable].run.emplace(std::move(run));
}

void Prepared::build_index(VariableId variable, Team& team) {
  if (table.rows > EqualityIndex::kMostRows) return;
  const ConditionPlan& given = plan.conditions[variable];
  Condition& condition = conditions[variable];
  condition.match_key.emplace(compile({&given.match_key, 1}, Shape::Single));
  const Program row_key = compile({&given.row_key, 1}, Shape::Block);
  std::optional<Program> start_key;
  if (condition.sees_first_row_only)
    start_key.emplace(compile({&given.match_key, 1}, Shape::Starts));
  condition.index.emplace(EqualityIndex::Keys{&row_key, condition.gate},
                          EqualityIndex::Keys{start_key ? &*start_key : nullptr, starts}, team);
  condition.index_decides = plan.graph.nodes[given.residual].op == Op::Equal &&
                            plan.graph.nodes[given.row_key].kind == Kind::Int;
}

}  // namespace spectre
