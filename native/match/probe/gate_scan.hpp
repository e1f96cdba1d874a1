// What the gates alone can tell. It rests on committed rows only, so it needs no trace, and stays
// true as more are consumed.
#pragma once

#include "match/consumed_set.hpp"
#include "match/meter.hpp"
#include "match/prepared.hpp"

namespace spectre {

class GateScan {
 public:
  GateScan(const Prepared& prepared, const ConsumedSet& committed, Meter& meter)
      : conditions_(prepared.conditions.data()),
        remembers_gaps_(prepared.accelerators.memo),
        committed_(committed),
        meter_(meter),
        gaps_(prepared.conditions.size()),
        shortages_(prepared.conditions.size()) {}

  // The first word in [from, to) in which the gate has a row that is not committed, or else `to`.
  Word next_word(VariableId variable, Word from, Word to) {
    if (from < to && (conditions_[variable].gate[from] & ~committed_[from]) != 0) return from;
    return cross_gap(variable, from, to);
  }

  // True only if fewer than `needed` of these rows are left in the gate.
  bool is_short_of(VariableId variable, Extent rows, int64_t needed);

  void on_new_rows() {
    std::ranges::fill(gaps_, Extent{});
    std::ranges::fill(shortages_, Shortage{});
  }

 private:
  struct Shortage {
    Extent words;
    int64_t most_rows = 0;
  };

  Word cross_gap(VariableId variable, Word from, Word to);
  int64_t count_gate(VariableId variable, Word from, Word to, int64_t enough);

  const Condition* conditions_;
  const bool remembers_gaps_;
  const ConsumedSet& committed_;
  Meter& meter_;
  // For each variable, some words known to have no row for it. They never gain one.
  std::vector<Extent> gaps_;
  std::vector<Shortage> shortages_;
};

}  // namespace spectre
