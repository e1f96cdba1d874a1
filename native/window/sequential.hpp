// The true state of one partition: what the windows evaluated so far have left.
#pragma once

#include "window/stats.hpp"
#include "window/window_matcher.hpp"

namespace spectre {

// Each lies in cache lines of its own.
struct alignas(64) PartitionState {
  const Prepared& prepared;
  ConsumedSet& consumed;
  MatchList& matches;
  Stats& stats;
  Extent partition;
  Carry carry = {};
  // The first row of an undecided window that holds back all later ones.
  std::optional<Row> blocked_at = {};
};

// One for each rule of a share group. They have one partition and one set of consumed rows. The
// first says where all are blocked, and counts what speculation does for all.
using GroupState = std::span<PartitionState>;

// Evaluates windows one after another, on the true state.
class Sequential {
 public:
  Sequential(const Prepared& prepared, ConsumedSet& consumed, Interrupt& interrupt)
      : view_(consumed, false), splitter_(prepared), matcher_(prepared, view_, interrupt) {}

  // The windows whose first rows are in `rows`. Stops at the next first row once it has taken
  // `most_steps`, and returns where it stopped.
  Row run(PartitionState& state, Extent rows, int64_t most_steps = kEndless);

  // One window. The caller counts its steps.
  void evaluate(PartitionState& state, WindowId id) {
    const Plan& plan = state.prepared.plan;
    matcher_.search().meter().tick();
    if (plan.window.anchored() && state.consumed.contains(id.first)) return;
    matcher_.open(state.partition, splitter_.window(state.partition, id), state.carry);
    const WindowMatcher::Status status = matcher_.advance(kEndless, state.matches);
    state.carry = matcher_.carry();
    state.stats.groups_created += matcher_.groups_created();
    state.stats.groups_completed += matcher_.groups_completed();
    if (status == WindowMatcher::Status::Undecided && plan.windows_wait)
      state.blocked_at = id.first;
  }

  // It must be told if other matchers have consumed rows since the last window.
  Search& search() { return matcher_.search(); }

 private:
  Row first_that_may_end(const PartitionState& state, Row from);

  View view_;
  Splitter splitter_;
  WindowMatcher matcher_;
};

}  // namespace spectre
