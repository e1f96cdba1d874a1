#include "stream/stream_plan.hpp"

#include <algorithm>
#include <cmath>

#include "columns/chunk.hpp"

namespace spectre {
namespace {

// Its own inverse.
int64_t flip_negative(int64_t bits) { return bits < 0 ? bits ^ kEndless : bits; }

bool has_start_anchor(const Pattern& pattern) {
  return pattern.op == Pattern::Op::Start ||
         std::ranges::any_of(pattern.children, has_start_anchor);
}

void list_variables(const Pattern& pattern, std::vector<int>& variables) {
  variables.insert(variables.end(), pattern.variables.begin(), pattern.variables.end());
  for (const Pattern& child : pattern.children) list_variables(child, variables);
}

std::vector<int> list_awaited(const Plan& plan) {
  std::vector<int> conditions;
  const Pattern& pattern = plan.pattern;
  list_variables(pattern, conditions);
  const bool has_bound_first = plan.window.anchored() && pattern.op == Pattern::Op::Sequence &&
                               !pattern.children.empty() &&
                               pattern.children[0].op == Pattern::Op::Variable;
  if (has_bound_first) conditions.erase(conditions.begin());
  if (plan.window.until >= 0) conditions.push_back(plan.window.until);
  std::ranges::sort(conditions);
  conditions.erase(std::unique(conditions.begin(), conditions.end()), conditions.end());
  return conditions;
}

}  // namespace

Time time_of(double real) {
  // The sum turns -0 into 0.
  return std::isnan(real) ? kEndOfTime : flip_negative(std::bit_cast<int64_t>(real + 0.0));
}

double real_of(Time time) {
  return std::bit_cast<double>(flip_negative(static_cast<int64_t>(time)));
}

StreamPlan::StreamPlan(Plan query, StreamOptions chosen)
    : plan(std::move(query)), options(std::move(chosen)), awaited(list_awaited(plan)) {
  for (const StreamOptions::Stored& column : options.stored) kinds.push_back(column.kind);
  for (Node& node : plan.graph.nodes) {
    lookahead = std::max(lookahead, node.place.shift);
    lookback = std::max(lookback, -node.place.shift);
    looks_before_windows |= node.place.shift < 0;
    numbers_matches |= node.op == Op::MatchNumber;
    if (node.op != Op::Lookup) continue;
    const Node& text = plan.graph.nodes[node.args[0]];
    if (text.op != Op::Column || !text.place.is_current()) continue;
    if (!options.stored[text.column].is_dictionary) continue;
    lookups.push_back({text.column, static_cast<int>(kinds.size()), std::move(node.texts)});
    node = text;
    node.kind = kinds.emplace_back(Kind::Int);
    node.column = lookups.back().codes;
  }
  if (options.serves_rules) kinds.push_back(Kind::Int);
  kinds.push_back(Kind::Int);
  for (const Kind kind : kinds) row_bytes += kind == Kind::Bool ? 1 : width_of(kind);

  const bool checks_order = !options.clocked && !plan.order_by.empty();
  looks_before_windows |= has_start_anchor(plan.pattern);
  const Distance size = plan.window.size;
  if (plan.window.measure == WindowPlan::Measure::Events) {
    lifespan = {size.exact, 0, Lifespan::Unit::Rows};
  } else if (plan.window.measure == WindowPlan::Measure::Distance) {
    lifespan = has_real_clock() ? Lifespan{0, size.real, Lifespan::Unit::RealTime}
                                : Lifespan{time_reaching(size), 0, Lifespan::Unit::Time};
  }
  keeps_keys = numbers_matches || checks_order || plan.partition_by.empty() ||
               looks_before_windows || hops_in(WindowPlan::Measure::Events);
  // The speculative runtime must stop at an undecided window, whether or not the stream does.
  plan.windows_wait = true;
}

std::optional<Distance> StreamPlan::distance_of(Time watermark) const {
  if (!has_timers() || watermark == kStartOfTime || watermark == kEndOfTime) return std::nullopt;
  return distance_at(watermark);
}

Distance StreamPlan::distance_at(Time time) const {
  if (has_real_clock()) return {.real = real_of(time)};
  const Wide largest = (Wide{1} << 126) / plan.window.scale;
  return {.exact = std::clamp(time, -largest, largest) * plan.window.scale};
}

Time StreamPlan::time_reaching(Distance distance) const {
  if (distance.is_never()) return kEndOfTime;
  if (has_real_clock()) return time_of(distance.real);
  return distance.exact / plan.window.scale + (distance.exact % plan.window.scale > 0);
}

}  // namespace spectre
