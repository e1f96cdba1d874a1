// For experiments: tells where a group will complete, from the rows of its window that have
// arrived.
//
// It takes, for each row that the group still needs, the next one that passes that variable's gate
// and is not consumed. That is about the work of matching, so it pays only where a row's visit
// costs far more than its gate, as in the paper's engine.
#pragma once

#include "match/pattern/stages.hpp"
#include "window/sequential.hpp"

namespace spectre {

class Foresight {
 public:
  explicit Foresight(const PartitionState& state) : state_(state) {
    const int64_t fewest = state.prepared.code.fewest_rows();
    list_stages(state.prepared.plan.pattern, fewest, stages_);
    if (std::ssize(stages_) < fewest || !state.prepared.windows_contend)
      throw std::invalid_argument("foresight needs a sequence of variables that see only the row");
  }

  // The row after the last that it needs, if that is among `rows`.
  std::optional<Row> completion(int64_t needed, Extent rows) const {
    auto stage = stages_.end() - std::min(needed, std::ssize(stages_));
    Row next = rows.begin;
    for (Word word = word_of(next); stage != stages_.end() && first_row(word) < rows.end; ++word) {
      ++state_.stats.upkeep_visits;
      Mask free = ~state_.consumed[word] & lanes_within(word, rows.begin, rows.end);
      for (; stage != stages_.end(); ++stage) {
        const Mask fitting = free & state_.prepared.conditions[*stage].gate[word];
        if (fitting == 0) break;
        next = first_row(word) + std::countr_zero(fitting) + 1;
        free &= ~(fitting ^ (fitting - 1));
      }
    }
    return stage == stages_.end() ? std::optional(next) : std::nullopt;
  }

 private:
  const PartitionState& state_;
  std::vector<VariableId> stages_;
};

}  // namespace spectre
