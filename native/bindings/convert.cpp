#include "bindings/convert.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include "bindings/host.hpp"
#include "expr/loop.hpp"

namespace py = pybind11;

namespace spectre {
namespace {

template <class T>
void read(py::handle source, const char* name, T& target) {
  target = source.attr(name).cast<T>();
}

// `names` are in the order of the enumerators.
template <class Enum>
void read_choice(py::handle source, const char* name, Enum& target,
                 std::initializer_list<std::string_view> names) {
  const auto given = source.attr(name).cast<std::string>();
  const auto found = std::ranges::find(names, given);
  if (found == names.end()) throw py::value_error("the core knows no " + given);
  target = static_cast<Enum>(found - names.begin());
}

Kind to_kind(py::handle kind) { return static_cast<Kind>(kind.attr("value").cast<int>()); }

Node read_node(py::handle source);

HostFunction read_loop(py::handle source) {
  Loop::Form form;
  read_choice(source, "form", form, {"transform", "filter", "any", "reduce"});
  Graph body;
  for (const py::handle node : source.attr("nodes")) body.nodes.push_back(read_node(node));
  const auto loop =
      std::make_shared<Loop>(form, std::move(body), source.attr("root").cast<NodeId>());
  return [loop](auto&&... arguments) { (*loop)(arguments...); };
}

Node read_node(py::handle source) {
  Node node;
  read_choice(source, "op", node.op,
              {"constant",  "column",   "row_number", "classifier", "match_number", "period_number",
               "aggregate", "and",      "or",         "not",        "is_null",      "if",
               "coalesce",  "try",      "eq",         "ne",         "lt",           "le",
               "add",       "sub",      "mul",        "div",        "neg",          "abs",
               "sqrt",      "to_float", "in",         "lookup",     "function",     "host"});
  node.kind = to_kind(source.attr("kind"));
  read(source, "args", node.args);
  read(source, "source", node.source);
  read(source, "column", node.column);
  read(source, "can_fail", node.can_fail);
  read(source, "fails_itself", node.fails_itself);
  const py::object place = source.attr("place"), value = source.attr("value");
  read(place, "set", node.place.set);
  read(place, "from_last", node.place.from_last);
  read(place, "position", node.place.index);
  read(place, "running", node.place.running);
  read(place, "shift", node.place.shift);
  if (node.op == Op::Constant && node.kind == Kind::Text && !value.is_none()) {
    node.texts = {value.cast<std::string>()};
  } else if (node.op == Op::Constant) {
    node.constant = to_value(value, node.kind);
  } else if (node.op == Op::In) {
    read(source, "value", node.integers);
  } else if (node.op == Op::Lookup) {
    read(source, "value", node.texts);
  } else if (node.op == Op::Aggregate) {
    read_choice(source, "value", node.fold,
                {"count", "sum", "squared_error", "min_by", "max_by", "array_agg"});
    read(source, "distinct", node.distinct);
  } else if (node.op == Op::Function) {
    node.function = find_scalar_function(value.cast<std::string>());
    if (!node.function)
      throw py::value_error("the core has no function " + value.cast<std::string>());
  } else if (node.op == Op::Host) {
    node.host = source.attr("loops").cast<bool>()
                    ? read_loop(value)
                    : to_host_function(value, node.kind, node.args.size());
    node.host_identity = py::getattr(value, "identity", py::str()).cast<std::string>();
  }
  return node;
}

Pattern read_pattern(py::handle source) {
  Pattern pattern;
  read_choice(source, "op", pattern.op,
              {"variable", "not", "each", "set", "sequence", "alternation", "permute", "repeat",
               "exclude", "start", "end"});
  read(source, "variables", pattern.variables);
  for (const py::handle child : source.attr("children"))
    pattern.children.push_back(read_pattern(child));
  read(source, "minimum", pattern.minimum);
  pattern.maximum =
      source.attr("maximum").cast<std::optional<int64_t>>().value_or(Pattern::kUnbounded);
  read(source, "greedy", pattern.greedy);
  return pattern;
}

ConditionPlan read_condition(py::handle source) {
  ConditionPlan condition;
  read(source, "name", condition.name);
  read(source, "whole", condition.whole);
  read(source, "filter", condition.filter);
  read(source, "residual", condition.residual);
  read(source, "residual_can_fail", condition.residual_can_fail);
  read(source, "row_key", condition.row_key);
  read(source, "match_key", condition.match_key);
  read(source, "tie_of_row", condition.tie_of_row);
  read(source, "tie_of_first_row", condition.tie_of_first_row);
  read(source, "consumed", condition.consumed);
  return condition;
}

Distance to_distance(py::handle number) {
  return {py::isinstance<py::int_>(number) ? to_wide(number) : 0, number.cast<double>()};
}

WindowPlan read_window(py::handle source) {
  WindowPlan window;
  read_choice(source, "opens", window.opens, {"row", "variable", "every", "when"});
  read_choice(source, "measure", window.measure, {"none", "events", "distance"});
  window.size = to_distance(source.attr("size"));
  window.hop = to_distance(source.attr("hop"));
  read(source, "scale", window.scale);
  read(source, "when", window.when);
  read(source, "until", window.until);
  read(source, "before", window.before.node);
  const py::object step = source.attr("before_step");
  window.before.numerator = to_wide(step.attr("numerator"));
  window.before.denominator = to_wide(step.attr("denominator"));
  read(source, "periods", window.periods);
  window.limit = source.attr("limit").cast<std::optional<int64_t>>().value_or(kEndless);
  read(source, "key_name", window.key_name);
  if (const py::object time = source.attr("watermark"); !time.is_none())
    window.watermark = to_distance(time);
  return window;
}

}  // namespace

ValueShape read_shape(py::handle source) {
  ValueShape shape{to_kind(source.attr("kind"))};
  for (const py::handle part : source.attr("parts")) shape.parts.push_back(read_shape(part));
  read(source, "is_struct", shape.is_struct);
  return shape;
}

Plan read_plan(py::handle source) {
  Plan plan;
  for (const py::handle node : source.attr("nodes")) plan.graph.nodes.push_back(read_node(node));
  read(source, "sets", plan.graph.sets);
  read(source, "partition_by", plan.partition_by);
  for (const py::handle key : source.attr("order_by")) {
    const auto [column, descending, nulls_first] = key.cast<std::tuple<int, bool, bool>>();
    plan.order_by.push_back({column, descending, nulls_first});
  }
  for (const py::handle each : source.attr("conditions"))
    plan.conditions.push_back(read_condition(each));
  plan.pattern = read_pattern(source.attr("pattern"));
  read(source, "having", plan.having);
  read(source, "contiguous", plan.contiguous);
  plan.window = read_window(source.attr("window"));
  read_choice(source, "skip_to", plan.skip.to,
              {"past_last_row", "next_row", "first", "last", "for"});
  read(source, "skip_set", plan.skip.set);
  plan.skip.duration = to_distance(source.attr("skip_duration"));
  read_choice(source, "rows", plan.rows, {"one", "all", "all_omit_empty", "all_with_unmatched"});
  read(source, "measures", plan.measures);
  for (const py::handle shape : source.attr("measure_shapes"))
    plan.measure_shapes.push_back(read_shape(shape));
  read(source, "columns_in_order", plan.columns_in_order);
  read(source, "search_steps", plan.search_steps);
  read(source, "search_memory", plan.search_memory);
  read(source, "consumes", plan.consumes);
  read(source, "defines_read_match_number", plan.defines_read_match_number);
  read(source, "windows_interact", plan.windows_interact);
  read(source, "windows_wait", plan.windows_wait);
  read_choice(source, "overtaking", plan.overtaking, {"never", "by_tie", "by_rows"});
  read(source, "monotone", plan.monotone);
  read(source, "skips_errors", plan.skips_errors);
  return plan;
}

Accelerators read_accelerators(py::handle tuning) {
  Accelerators accelerators;
  read(tuning, "vector", accelerators.vector);
  read(tuning, "bulk", accelerators.bulk);
  read(tuning, "memo", accelerators.memo);
  read(tuning, "index", accelerators.index);
  read(tuning, "lookahead", accelerators.lookahead);
  return accelerators;
}

SpeculationSettings read_speculation_settings(py::handle tuning) {
  SpeculationSettings settings;
  read(tuning, "windows_per_version", settings.windows_per_version);
  read(tuning, "rows_per_slice", settings.rows_per_slice);
  read(tuning, "never_yields", settings.never_yields);
  read(tuning, "elastic", settings.elastic);
  read(tuning, "only_relay", settings.only_relay);
  read(tuning, "row_cost", settings.row_cost);
  read(tuning, "fixed_probability", settings.fixed_probability);
  read(tuning, "contrary_model", settings.contrary_model);
  read(tuning, "foresight", settings.foresight);
  read(tuning, "most_versions", settings.most_versions);
  read(tuning, "most_buffered_bytes", settings.most_buffered_bytes);
  read(tuning, "oversubscribe", settings.oversubscribe);
  read(tuning, "validate_commits", settings.validate_commits);
  const py::object source = tuning.attr("simulation");
  if (source.is_none()) return settings;
  SimulationSettings& simulation = settings.simulation.emplace();
  read(source, "seed", simulation.seed);
  read(source, "step_cost", simulation.step_cost);
  read(source, "cycle_cost", simulation.cycle_cost);
  read(source, "visit_cost", simulation.visit_cost);
  read(source, "wake_cost", simulation.wake_cost);
  read(source, "jitter", simulation.jitter);
  read(source, "stall_chance", simulation.stall_chance);
  read(source, "late_update_chance", simulation.late_update_chance);
  return settings;
}

}  // namespace spectre
