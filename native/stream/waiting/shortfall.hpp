// Knows a window to be undecided without evaluating it: a variable that every match needs has no
// row in it, and neither has any that could make it fail or raise.
//
// So the windows of `A+ B` bind nothing while they wait for a B, where each would bind every A.
// Under CONTIGUOUS, what they wait for is a row that is no A.
#pragma once

#include "match/search/prospect.hpp"
#include "stream/waiting/first_row_probe.hpp"

namespace spectre {

class Shortfall {
 public:
  Shortfall(const Prepared& prepared, FirstRowProbe& first_row);

  // Other patterns are as quick to evaluate.
  bool is_worth_a_look() const { return run_gate_ || !needed_.empty(); }
  // For a window that has not closed, and whose first row is visible. If so, sets the prospect.
  bool exists(Extent window, Prospect& prospect);

  // For such a window: whether it is all one run of the variable that greedily begins the pattern.
  bool is_one_run(Extent window);
  void forget_rows() { run_ = {}; }

 private:
  const Prepared& prepared_;
  FirstRowProbe& first_row_;
  const Mask* run_gate_ = nullptr;    // Of that variable, if its gate decides it.
  Extent run_;                        // Rows that are known to be in it.
  std::vector<VariableId> needed_;    // After the first row.
  std::vector<VariableId> spoilers_;  // They guard, or can raise.
};

}  // namespace spectre
