// Knows a window to be undecided without evaluating it: a variable that every match needs has no
// row in it, and neither has any that could make it fail or raise.
//
// So the windows of `A+ B` bind nothing while they wait for a B, where each would bind every A.
#pragma once

#include "match/search/prospect.hpp"
#include "stream/waiting/first_row_probe.hpp"

namespace spectre {

class Shortfall {
 public:
  Shortfall(const Prepared& prepared, FirstRowProbe& first_row);

  // Other patterns are as quick to evaluate.
  bool is_worth_a_look() const { return !needed_.empty(); }
  // For a window that has not closed, and whose first row is visible. If so, sets the prospect.
  bool exists(Extent window, Prospect& prospect);

 private:
  const Prepared& prepared_;
  FirstRowProbe& first_row_;
  std::vector<VariableId> needed_;    // After the first row.
  std::vector<VariableId> spoilers_;  // They guard, or can raise.
};

}  // namespace spectre
