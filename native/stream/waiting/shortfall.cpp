#include "stream/waiting/shortfall.hpp"

#include <set>

namespace spectre {

Shortfall::Shortfall(const Prepared& prepared, FirstRowProbe& first_row)
    : prepared_(prepared), first_row_(first_row) {
  const WindowPlan& window = prepared.plan.window;
  if (!prepared.accelerators.lookahead || !window.anchored() || window.periods > 1) return;
  if (prepared.plan.contiguous) {
    const Step& head = prepared.code[0];
    if (head.op != Step::Op::Bind || head.maximum != Pattern::kUnbounded || !head.greedy) return;
    const Condition& condition = prepared.conditions[head.variables[0]];
    if (!condition.needs_evaluation) run_gate_ = condition.gate;
    return;
  }
  std::set<VariableId> spoilers;
  for (const Step& step : prepared.code.steps()) {
    for (const VariableId variable : step.variables) {
      if (step.op == Step::Op::Guard || prepared.can_raise(variable)) spoilers.insert(variable);
    }
  }
  const std::vector<VariableId>& firsts = prepared.code.first_variables();
  const auto can_raise = [&](VariableId variable) { return prepared.can_raise(variable); };
  if (!prepared.code.binds_many_rows() || std::ranges::any_of(firsts, can_raise)) return;
  spoilers_.assign(spoilers.begin(), spoilers.end());
  for (const VariableId variable : prepared.code.required_variables()) {
    if (std::ranges::count(firsts, variable) == 0) needed_.push_back(variable);
  }
}

// Windows come in order, so the run is scanned once.
bool Shortfall::is_one_run(Extent window) {
  if (!run_gate_) return false;
  if (!run_.contains(window.begin)) {
    const auto others = [&](Word word) { return ~run_gate_[word]; };
    run_ = {window.begin, find_first(window.begin, window.end, others)};
  }
  return run_.end == window.end;
}

bool Shortfall::exists(Extent window, Prospect& prospect) {
  const auto has_none = [&](VariableId variable) {
    return !first_row_.may_find(window.begin, variable, {window.begin + 1, window.end});
  };
  const auto starts = [&](VariableId variable) {
    return first_row_.at_start().holds(variable, window.begin);
  };
  const auto missing = std::ranges::find_if(needed_, has_none);
  if (missing == needed_.end() || !std::ranges::all_of(spoilers_, has_none) ||
      std::ranges::none_of(prepared_.code.first_variables(), starts)) {
    return false;
  }
  prospect.reset();
  prospect.awaits_any_row = false;
  prospect.awaited.push_back({*missing, first_row_.decides(*missing)});
  for (const VariableId each : spoilers_)
    prospect.awaited.push_back({each, first_row_.decides(each)});
  return true;
}

}  // namespace spectre
