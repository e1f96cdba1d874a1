#include "window/group_sequential.hpp"

namespace spectre {

GroupSequential::GroupSequential(GroupState group, Interrupt& interrupt)
    : group_(group), queue_(group), news_(group.size()) {
  for (PartitionState& rule : group) rules_.emplace_back(rule.prepared, rule.consumed, interrupt);
}

Row GroupSequential::run_in_turns(Extent rows, int64_t most_steps) {
  queue_.restart(group_[0].partition, rows);
  int64_t steps = 0;
  for (Row previous = kNoRow; !group_[0].blocked_at;) {
    const auto window = queue_.pop([&](int rule) { return group_[rule].carry.next_start; });
    if (!window) break;
    if (std::exchange(previous, window->first) != window->first && steps >= most_steps)
      return window->first;
    PartitionState& state = group_[window->rule];
    Search& search = rules_[window->rule].search();
    const int64_t steps_before = search.meter().steps();
    const size_t matches_before = state.matches.size();
    news_.tell(window->rule, search);
    rules_[window->rule].evaluate(state, window->id());
    news_.report(window->rule, state.prepared,
                 state.matches.spans(matches_before, state.matches.size()));
    state.stats.steps += search.meter().steps() - steps_before;
    steps += search.meter().steps() - steps_before;
    group_[0].blocked_at = state.blocked_at;
  }
  return rows.end;
}

Row GroupSequential::failures_reach() {
  Row reach = kNoRow;
  for (Sequential& rule : rules_) reach = std::max(reach, rule.search().failures_reach());
  return reach;
}

void GroupSequential::forget_failures() {
  for (Sequential& rule : rules_) rule.search().forget_failures();
}

}  // namespace spectre
