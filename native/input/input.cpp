#include "input/input.hpp"

#include "input/order/grouping.hpp"

namespace spectre {
namespace {

// Moving more bitmaps than this costs more than moving a column.
constexpr size_t kMostEarlyGates = 32;

}  // namespace

// Where it can, a filter is evaluated before the rows move: its bits are less to move than its
// texts.
Input::Input(const InputPlan& plan, const Demands& demands, Table events, const Kernels& chosen,
             Team& team, Latitude latitude)
    : kernels(chosen), table(std::move(events)), plan_(plan) {
  std::vector<Gate*> early, late;
  for (const Filter filter : demands.filters) {
    Gate& gate = *(gates_[filter] = std::make_shared<Gate>(filter, table.rows));
    (can_precede_order(gate) ? early : late).push_back(&gate);
  }
  const bool may_drop = latitude.ignores_other_rows && table.rows >= latitude.bucketed_rows &&
                        !plan.partition_by.empty() && late.empty() &&
                        early.size() <= kMostEarlyGates;
  const Bitmap usable = may_drop ? find_usable(early, team) : Bitmap();
  group_rows(table, plan.partition_by, team, {latitude.bucketed_rows, usable.data()});
  const int64_t input_rows = table.placement ? table.placement.input_rows : table.rows;
  dropped_rows = input_rows - table.rows;
  sort_rows(table, plan.order_by, kernels, team);
  if (!may_drop && (!table.order || early.size() > kMostEarlyGates)) {
    late = gates();
    early.clear();
  }
  if (!may_drop) evaluate(early, team);
  if (table.order) {
    reorder_gates(early, table.placement, team);
    reorder_columns(demands, late, team);
  }
  evaluate(late, team);
}

Bitmap Input::find_usable(std::span<Gate* const> gates, Team& team) const {
  evaluate(gates, team);
  Bitmap usable(table.rows);
  for (const Gate* gate : gates) {
    for (Word word = 0; word < words_for(table.rows); ++word) usable[word] |= gate->rows[word];
  }
  return usable;
}

std::vector<Gate*> Input::gates() {
  std::vector<Gate*> all;
  for (auto& [filter, gate] : gates_) all.push_back(gate.get());
  return all;
}

bool Input::can_precede_order(const Gate& gate) const {
  return plan_.graph.nodes[gate.filter.node].op != Op::Constant &&
         std::ranges::none_of(plan_.graph.reachable({gate.filter.node}), &Node::sees_order);
}

Program Input::compile(std::span<Gate* const> gates) const {
  std::vector<NodeId> filters;
  for (const Gate* gate : gates) filters.push_back(gate->filter.node);
  return compile(filters, Shape::Block);
}

void Input::evaluate(std::span<Gate* const> gates, Team& team) const {
  if (!gates.empty()) compute_gates(compile(gates), gates, team);
}

// Only those that are still to be read.
void Input::reorder_columns(Demands demands, std::span<Gate* const> pending, Team& team) {
  for (const Gate* gate : pending) demands.expressions.push_back(gate->filter.node);
  for (const int column : columns_read(plan_, demands, gates_))
    table.columns[column] = table.columns[column].reordered(table.placement, team);
  table.placement = {};
}

std::set<int> columns_read(const InputPlan& plan, const Demands& demands, const Gates& gates) {
  std::vector<NodeId> roots = demands.expressions;
  if (std::ranges::any_of(gates, [](const auto& each) { return each.second->has_doubt.load(); }))
    std::ranges::copy(demands.expressions_in_doubt, std::back_inserter(roots));
  std::set<int> read = demands.columns;
  for (const Node* node : plan.graph.reachable(roots)) {
    if (node->op == Op::Column) read.insert(node->column);
  }
  std::erase_if(read,
                [&](int column) { return !std::ranges::count(plan.columns_in_order, column); });
  return read;
}

}  // namespace spectre
