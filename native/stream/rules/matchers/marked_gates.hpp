// The gates of an edition whose filters pass few rows, at a cost that goes by those.
//
// When the index of the rules tests a row, it leaves on it the marks of the filters that it passes:
// a Bloom filter of one word. A row that lacks a filter's mark is in no need of another test.
#pragma once

#include "input/input.hpp"
#include "stream/rules/pool.hpp"

namespace spectre {

class MarkedGates {
 public:
  MarkedGates(Input& input, const Edition& edition);

  // For these rows of a table that begins at the store's row `base`. As `LiveGates`, but with
  // nothing done if going through all rows is the quicker way, or the only one.
  std::optional<std::span<const RowMask>> compute(Extent rows, const Store& store, Row base,
                                                  Interrupt& interrupt);

 private:
  void test(std::span<const RowIndex> rows);

  const Table& table_;
  const Kernels& kernels_;
  std::vector<Gate*> tested_, open_;  // The latter pass every row.
  std::vector<Mask> marks_;
  std::optional<Program> program_;  // Unless a filter needs other rows.
  std::optional<Evaluator> evaluator_;
  std::vector<RowIndex> marked_;
  std::vector<RowMask> blocks_;
};

}  // namespace spectre
