// The true state of one partition: what the windows evaluated so far have left.
#pragma once

#include "window/stats.hpp"
#include "window/window_matcher.hpp"

namespace spectre {

struct PartitionState {
  const Prepared& prepared;
  ConsumedSet& consumed;
  MatchList& matches;
  Stats& stats;
  Extent partition;
  Carry carry = {};
  // The first row of an undecided window that holds back all later ones.
  std::optional<Row> blocked_at = {};
};

// Evaluates windows one after another, on the true state.
class Sequential {
 public:
  Sequential(const Prepared& prepared, ConsumedSet& consumed, Interrupt& interrupt)
      : view_(consumed, false), splitter_(prepared), matcher_(prepared, view_, interrupt) {}

  // The windows whose first rows are in `rows`. Stops at the next first row once it has taken
  // `most_steps`, and returns where it stopped.
  Row run(PartitionState& state, Extent rows, int64_t most_steps = kEndless);

  Row failures_reach() { return matcher_.search().failures_reach(); }
  // Call if other matchers have consumed rows since the last run.
  void forget_failures() { matcher_.search().forget_failures(); }

 private:
  View view_;
  Splitter splitter_;
  WindowMatcher matcher_;
};

}  // namespace spectre
