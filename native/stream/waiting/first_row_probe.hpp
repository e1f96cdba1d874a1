// Answers what a window's first row alone decides, without a search.
#pragma once

#include "match/probe/probe.hpp"

namespace spectre {

class FirstRowProbe {
 public:
  FirstRowProbe(const Prepared& prepared, ConsumedSet& consumed, Interrupt& interrupt)
      : prepared_(prepared),
        view_(consumed, false),
        meter_(interrupt, [] {}),
        match_(prepared),
        probe_(prepared, view_, match_, meter_) {}

  // Call for each key, and whenever consumed rows have been given back.
  void enter(Extent partition, const GrowingIndex* index) {
    partition_ = partition;
    index_ = index;
    is_stale_ = true;
  }

  bool decides(VariableId variable) const {
    const Condition& condition = prepared_.conditions[variable];
    return !condition.single || condition.sees_first_row_only;
  }

  // As a search has it that is about to bind its first row.
  Probe& at_start() {
    if (std::exchange(is_stale_, false)) {
      match_.reader().on_new_rows(partition_);
      probe_.on_new_rows();
      probe_.use(index_, partition_.begin);
    }
    match_.reset(partition_, 1);
    return probe_;
  }

  // As a search has it that has bound this row. Only for the variables that it `decides`.
  Probe& after(Row first) {
    at_start();
    match_.bind(word_of(first), bit_of(first), {prepared_.code.first_variables()[0], false});
    return probe_;
  }

  // False only if no search from `first` can find a row of the variable among these.
  bool may_find(Row first, VariableId variable, Extent rows) {
    if (decides(variable)) return after(first).find(variable, rows.begin, rows.end).row < rows.end;
    const Word end = words_for(rows.end);
    return at_start().gates().next_word(variable, word_of(rows.begin), end) < end;
  }

 private:
  const Prepared& prepared_;
  View view_;
  Meter meter_;
  PartialMatch match_;
  Probe probe_;
  Extent partition_;
  const GrowingIndex* index_ = nullptr;
  bool is_stale_ = true;
};

}  // namespace spectre
