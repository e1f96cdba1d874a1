// Keeps one query's conditions in step with gates that grow: its starts, doubts and indexes.
#pragma once

#include "match/prepared.hpp"

namespace spectre {

class LiveConditions {
 public:
  explicit LiveConditions(Prepared& prepared) : prepared_(prepared) {}

  // For these rows, whose gates are new. True if a filter has raised for the first time: then no
  // matcher may be used again.
  bool follow(std::span<const RowMask> blocks);

  // A push begins. If its rows are a good part of the table, all of that is indexed, which is far
  // quicker by the row than the growing index that a busy key has otherwise.
  void expect(int64_t rows, Team& team);

 private:
  bool admit_doubts();

  Prepared& prepared_;
};

}  // namespace spectre
