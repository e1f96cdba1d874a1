#include "match/prepared.hpp"

#include <set>

#include "expr/evaluator.hpp"
#include "order/grouping.hpp"

namespace spectre {

Prepared::Prepared(const Plan& query, Table input, Accelerators allowed, Team& team)
    : plan(query),
      accelerators(allowed),
      kernels(select_kernels(allowed.vector)),
      table(std::move(input)),
      code(query.pattern, query.contiguous),
      conditions(query.conditions.size()) {
  arrange(team);
  for (NodeId id = 0; id < std::ssize(plan.graph.nodes); ++id) {
    const Node& node = plan.graph.nodes[id];
    if (node.op == Op::Aggregate) arguments_.emplace(id, compile(node.args, Shape::Block));
  }
  compute_gates(team);
  compute_starts();
  monotone = plan.monotone && accelerators.memo &&
             std::ranges::none_of(conditions, [](const Condition& each) { return each.doubt; });
  for (VariableId variable = 0; variable < std::ssize(conditions); ++variable) {
    analyse(variable, team);
  }
  list_look_backs();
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

void Prepared::arrange(Team& team) {
  group_rows(table, plan.partition_by, team);
  sort_rows(table, plan.order_by, kernels, team);
  if (!table.order) return;
  for (const int column : plan.columns_in_order) {
    table.columns[column] = table.columns[column].reordered(table.order.data(), team);
  }
}

void Prepared::compute_gates(Team& team) {
  struct Gate {
    Bitmap& rows;
    Bitmap& doubt;
    bool null_is_doubt;
    std::atomic<bool> has_doubt = false;
  };
  std::deque<Gate> gates;
  std::vector<NodeId> filters;
  std::map<std::pair<NodeId, bool>, Gate*> gate_of;
  for (const ConditionPlan& condition : plan.conditions) {
    Gate*& gate = gate_of[{condition.filter, condition.residual_can_fail}];
    if (gate) continue;
    filters.push_back(condition.filter);
    gate = &gates.emplace_back(bitmaps_.emplace_back(table.rows), bitmaps_.emplace_back(table.rows),
                               condition.residual_can_fail);
  }

  const Program program = compile(filters, Shape::Block);
  std::vector<std::optional<Evaluator>> evaluators(team.size());
  team.for_each_slice(table.rows, [&](Extent slice, int worker) {
    if (!evaluators[worker]) evaluators[worker].emplace(program).run_on_inputs();
    Evaluator& evaluator = *evaluators[worker];
    for (Word word = word_of(slice.begin); first_row(word) < slice.end; ++word) {
      if (program.works_by_row()) team.interrupt().check();
      const Mask lanes = first_lanes(slice.end - first_row(word));
      evaluator.run_on_rows(first_row(word), lanes);
      size_t index = 0;
      for (Gate& gate : gates) {
        const Register& result = evaluator.result(index++);
        const Mask doubt = (result.failed | (gate.null_is_doubt ? result.nulls : 0)) & lanes;
        gate.rows[word] = (result.is_true() & lanes) | doubt;
        if (doubt == 0) continue;
        gate.doubt[word] = doubt;
        gate.has_doubt.store(true, std::memory_order_relaxed);
      }
    }
  });

  for (size_t i = 0; i < conditions.size(); ++i) {
    const Gate& gate = *gate_of[{plan.conditions[i].filter, plan.conditions[i].residual_can_fail}];
    conditions[i].gate = gate.rows.data();
    if (gate.has_doubt) conditions[i].doubt = gate.doubt.data();
  }
}

void Prepared::compute_starts() {
  std::set<const Mask*> gates;
  for (const VariableId variable : code.first_variables()) gates.insert(conditions[variable].gate);
  const bool anywhere = code.fewest_rows() == 0;
  if (gates.size() == 1 && !anywhere) {
    starts = *gates.begin();
    return;
  }
  const Bitmap& any = bitmaps_.emplace_back(table.rows);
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
  for (const int input : single.inputs()) {
    const Node& node = *single.instructions()[input].node;
    condition.looks_at.push_back(single.instructions()[input].id);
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
  if (varies_by_row || !accelerators.bulk) return;
  // A contiguous match often ends within a row or two, and the rest of the block would be wasted.
  Program block = compile({&given.residual, 1}, Shape::Block);
  if (!plan.contiguous || !(condition.follows_itself || block.works_by_row())) {
    condition.block.emplace(std::move(block));
  }
  if (given.row_key != kNoNode && accelerators.index && !condition.doubt) {
    condition.match_key.emplace(compile({&given.match_key, 1}, Shape::Single));
    condition.index.emplace(compile({&given.row_key, 1}, Shape::Block), condition.gate, team);
  }
}

}  // namespace spectre
