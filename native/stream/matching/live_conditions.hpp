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

  // A push begins. Its rows need a new index at once if they are a good part of the table.
  void expect(int64_t rows, Row until, Team& team);
  bool are_indexed() const { return are_indexed_; }
  // Small pushes get a new index once their searches have cost as much as one does. True then.
  bool charge(int64_t steps, Team& team);
  void drop_indexes();

 private:
  bool admit_doubts();
  void build_indexes(Team& team);

  Prepared& prepared_;
  bool are_indexed_ = false;  // With the rows of this push, or there is nothing to index.
  Row stable_until_ = 0;      // The rows from here on may change after an index was built.
  int64_t steps_since_indexing_ = 0;
};

}  // namespace spectre
