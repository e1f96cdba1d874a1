// The gates of an input that grows: each filter is evaluated on the new rows only.
#pragma once

#include <deque>

#include "input/input.hpp"

namespace spectre {

class LiveGates {
 public:
  explicit LiveGates(Input& input) : table_(input.table), gates_(input.gates()), input_(input) {}

  // Gives the gates the table's size. True if they were replaced for that, and are empty.
  bool follow_table();
  // Returns the same rows by word, until the next call.
  std::span<const RowMask> compute(std::span<const Extent> rows, Team& team);

 private:
  void compute(Evaluator& evaluator, RowMask block);

  const Table& table_;
  const std::vector<Gate*> gates_;
  const Input& input_;
  std::optional<Program> program_;    // A rule may never need it.
  std::deque<Evaluator> evaluators_;  // By worker.
  int64_t size_ = 0;
  std::vector<RowMask> blocks_;
};

}  // namespace spectre
