// Ends an attempt whose window lacks rows that every match needs.
//
// Unlike a remembered failure, this needs no earlier attempt in a window with the same end.
#pragma once

#include "match/search/workspace.hpp"

namespace spectre {

class RequiredRows {
 public:
  explicit RequiredRows(Workspace& work) : work_(work) {}

  // For the whole attempt. It is worth a look only where the last one failed at some cost.
  bool are_missing() { return failure_was_dear_ && (failure_was_dear_ = look_for_missing()); }
  void on_failure(int64_t steps) { failure_was_dear_ = steps >= kStepsOfDearFailure; }
  bool rule_out_starts_from(Row row) const { return row >= missing_from_; }
  void forget() { missing_from_ = kEndless; }

  // True only if the variable cannot have so many rows from `from` on. A path that is bound to fail
  // must still be taken if it may raise.
  bool lacks(VariableId variable, Row from, int64_t needed) {
    return can_look_ahead() && !work_.prepared.may_raise &&
           (work_.probe.gates().is_short_of(variable, {from, work_.horizon.end}, needed) ||
            work_.probe.is_known_short_of(variable, {from, work_.horizon.end}, needed));
  }

 private:
  static constexpr int64_t kStepsOfDearFailure = 24;

  bool can_look_ahead() const {
    return work_.prepared.accelerators.lookahead && !work_.horizon.open;
  }
  bool look_for_missing();
  bool has_none(VariableId variable);
  bool has_none_for_start(VariableId variable);

  Workspace& work_;
  bool failure_was_dear_ = false;
  size_t last_missing_ = 0;  // Among the required variables.
  Row missing_from_ = kEndless;
};

}  // namespace spectre
