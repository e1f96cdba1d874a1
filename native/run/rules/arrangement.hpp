// The events of a rule set, grouped and ordered once for all rules with one PARTITION BY and ORDER
// BY.
//
// A column is put in order, and a gate computed, when the first rule asks for it. Any number of
// workers may ask at once.
#pragma once

#include "run/rules/rule_input.hpp"

namespace spectre {

class Arrangement {
 public:
  // By the keys of this rule.
  Arrangement(RuleInput& events, const RulePlan& rule, Team& team);

  // Without columns. It borrows from this object.
  Table table() const { return rows_.borrowed(); }
  const Column& column(int number, Team& team);
  std::shared_ptr<Gate> gate(int filter, Team& team);

  struct Passed {
    std::shared_ptr<CandidateRows> candidates;
    std::shared_ptr<const PassedRows> rows;               // Among the candidates.
    std::shared_ptr<const std::vector<RowIndex>> places;  // Where each candidate has come to lie.
  };
  Passed passed(int filter, Interrupt& interrupt);

  // How many partitions begin at or before this place. In constant time.
  int64_t partitions_through(Row place) const {
    const Word word = word_of(place);
    return partitions_before_[word] + std::popcount(firsts_[word] & lanes_through(bit_of(place)));
  }
  // Whether the rule can measure on every time. It is so for a rule that measures on none.
  bool has_sound_times(const RulePlan& rule) const;

  RuleInput& input;

 private:
  struct OrderedColumn {
    std::mutex mutex;
    std::optional<Column> values;
  };

  void find_extreme_times(const Column& times);
  std::shared_ptr<Gate> place(const Passed& passed, Filter filter) const;
  std::shared_ptr<Gate> evaluate(const IndexedFilter& filter, const Gate* base, Team& team);

  Table rows_;
  Bitmap firsts_;                            // Of the partitions.
  std::vector<RowIndex> partitions_before_;  // By word.
  std::vector<Value> extreme_times_;
  std::vector<OrderedColumn> columns_;
  FilterMemo<const std::vector<RowIndex>> places_;
  FilterMemo<Gate> gates_;
};

}  // namespace spectre
