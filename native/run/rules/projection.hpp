// Just the rows that pass some of a few sparse filters, grouped and in order, with their gates.
//
// It costs a few steps for each of those rows, and nothing for any other row or partition.
#pragma once

#include "run/rules/arrangement.hpp"

namespace spectre {

class Projection {
 public:
  Projection(Arrangement& arrangement, const std::set<int>& filters, Interrupt& interrupt);

  // Without columns. It borrows from this object.
  Table table() const { return rows_.borrowed(); }
  const Column& column(int number);

  std::map<int, std::shared_ptr<Gate>> gates;  // By the number of the filter.

 private:
  const Table& events_;
  Table rows_;
  std::vector<std::shared_ptr<CandidateRows>> candidates_;  // By filter.
  // Each row's number among those of all `candidates_`, if their copies of columns pay.
  std::vector<RowIndex> sources_;
  std::map<int, Column> columns_;
};

}  // namespace spectre
