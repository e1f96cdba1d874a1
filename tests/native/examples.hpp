// Plans made without the front end, and synthetic tables for them.
#pragma once

#include <random>

#include "match/prepared.hpp"

namespace spectre::examples {

enum ColumnNumber { kKey, kTime, kKind, kPrice };

// Several chunks. Times are in order but for a few, kinds are 0 to 9, and prices 0 to 99.
inline Table random_table(int64_t rows, int64_t keys, uint64_t seed) {
  std::mt19937_64 random(seed);
  Table table;
  table.rows = rows;
  for (const ColumnNumber number : {kKey, kTime, kKind, kPrice}) {
    Column& column = table.columns.emplace_back(number == kPrice ? Kind::Float : Kind::Int);
    while (column.size() < rows) {
      const int64_t size = std::min<int64_t>(rows - column.size(), 1 + random() % (rows / 2));
      const auto values = std::make_shared<std::vector<int64_t>>(size);
      Row row = column.size();
      for (int64_t& value : *values) {
        const auto draw = static_cast<int64_t>(random() >> 1);
        const int64_t time = row++ - (draw % 1000 == 0 ? 3 * keys : 0);
        value = std::array{draw % keys, time, draw % 10,
                           std::bit_cast<int64_t>(draw % 100 * 1.0)}[number];
      }
      column.append(
          {.layout = decoded_layout(column.kind()), .size = size, .values = values->data()},
          values);
    }
  }
  return table;
}

// Variables A, B and C. B holds on half of the rows, and the others on a tenth.
class PlanBuilder {
 public:
  PlanBuilder() {
    plan.graph.sets = {{1, 1, 1}};
    plan.order_by = {{kTime, false, false}};
    plan.columns_in_order = {kTime, kKind, kPrice};
    plan.search_steps = plan.search_memory = 1 << 30;
    const NodeId kind = column(kKind, {});
    for (const NodeId filter : {add(Op::Equal, Kind::Bool, {kind, constant(int64_t{0})}),
                                add(Op::Less, Kind::Bool, {constant(int64_t{4}), kind}),
                                add(Op::Equal, Kind::Bool, {kind, constant(int64_t{1})})}) {
      ConditionPlan& condition = plan.conditions.emplace_back();
      condition.whole = condition.filter = filter;
    }
    const NodeId sum = add(Op::Aggregate, Kind::Float, {column(kPrice, {})});
    plan.graph.nodes[sum].fold = Fold::Sum;
    plan.graph.nodes[sum].place.set = 0;
    plan.measures = {sum, add(Op::MatchNumber, Kind::Int, {})};
    plan.measure_shapes = {{Kind::Float}, {Kind::Int}};
    plan.windows_interact = plan.windows_wait = true;
  }

  // A B{least,most} C
  PlanBuilder& pattern(int64_t least, int64_t most) {
    const auto variable = [](VariableId id) { return Pattern{Pattern::Op::Variable, {id}, {}}; };
    plan.pattern.children = {
        variable(0), {Pattern::Op::Repeat, {}, {variable(1)}, least, most}, variable(2)};
    return *this;
  }

  // SKIP TILL NEXT MATCH, CONSUME ALL.
  PlanBuilder& consuming(WindowPlan::Opens opens, int64_t events) {
    plan.window.opens = opens;
    plan.window.measure = WindowPlan::Measure::Events;
    plan.window.size.exact = events;
    plan.window.hop.exact = events / 8;
    if (plan.window.anchored()) plan.skip.to = SkipPlan::To::NextRow;
    plan.contiguous = false;
    plan.consumes = plan.monotone = true;
    for (ConditionPlan& condition : plan.conditions) condition.consumed = true;
    return *this;
  }

  // B AS ... AND ABS(price - FIRST(price)) < 9, or price = FIRST(price).
  PlanBuilder& looking_back(bool for_equality) {
    const NodeId own = column(kPrice, {}),
                 first = column(kPrice, {.set = 0, .from_last = false, .running = false});
    ConditionPlan& condition = plan.conditions[1];
    if (for_equality) {
      condition.residual =
          add(Op::Equal, Kind::Bool, {condition.row_key = own, condition.match_key = first});
    } else {
      const NodeId gap =
          add(Op::Absolute, Kind::Float, {add(Op::Subtract, Kind::Float, {own, first})});
      condition.residual = add(Op::Less, Kind::Bool, {gap, constant(9.0)});
    }
    condition.whole = add(Op::And, Kind::Bool, {condition.filter, condition.residual});
    return *this;
  }

  Plan plan;

 private:
  NodeId add(Op op, Kind kind, std::vector<NodeId> args) {
    Node& node = plan.graph.nodes.emplace_back();
    std::tie(node.op, node.kind, node.args) = std::tuple(op, kind, args);
    return static_cast<NodeId>(plan.graph.nodes.size() - 1);
  }

  NodeId column(ColumnNumber number, Place place) {
    const NodeId id = add(Op::Column, number == kPrice ? Kind::Float : Kind::Int, {});
    plan.graph.nodes[id].column = number;
    plan.graph.nodes[id].place = place;
    return id;
  }

  NodeId constant(auto value) {
    const NodeId id = add(Op::Constant, Value(value).kind, {});
    plan.graph.nodes[id].constant = Value(value);
    return id;
  }
};

inline std::vector<Plan> plans() {
  using Opens = WindowPlan::Opens;
  return {PlanBuilder().pattern(1, Pattern::kUnbounded).plan,
          PlanBuilder().pattern(7, 7).consuming(Opens::Variable, 300).plan,
          PlanBuilder().pattern(3, 9).consuming(Opens::Every, 400).plan,
          PlanBuilder().pattern(4, 4).consuming(Opens::Variable, 500).looking_back(false).plan,
          PlanBuilder().pattern(1, 1).consuming(Opens::Variable, 3000).looking_back(true).plan};
}

}  // namespace spectre::examples
