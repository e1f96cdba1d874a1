#include "stream/waiting/shortfall.hpp"

#include <set>

namespace spectre {

Shortfall::Shortfall(const Prepared& prepared, FirstRowProbe& first_row)
    : prepared_(prepared), first_row_(first_row) {
  if (!prepared.accelerators.lookahead || prepared.plan.contiguous ||
      !prepared.plan.window.anchored() || prepared.plan.window.periods > 1) {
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
