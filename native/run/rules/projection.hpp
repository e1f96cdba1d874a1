// Just the rows that pass some of a few sparse filters, grouped and in order, with their gates.
//
// It costs a few steps for each of those rows, and nothing for any other row or partition.
#pragma once

#include "run/rules/arrangement.hpp"

namespace spectre {

struct Projection {
  Projection(const Arrangement& arrangement, std::span<const int> filters, Interrupt& interrupt);

  Table rows;                                  // Without columns.
  std::map<int, std::shared_ptr<Gate>> gates;  // By the number of the filter.
};

}  // namespace spectre
