#include "window/sequential.hpp"

namespace spectre {

Row Sequential::run(PartitionState& state, Extent rows, int64_t most_steps) {
  const Plan& plan = state.prepared.plan;
  Meter& meter = matcher_.search().meter();
  const int64_t steps_before = meter.steps();
  Row stopped_at = rows.end;
  for (WindowId from{rows.begin, 0}; !state.blocked_at;) {
    from = std::max(from, WindowId{state.carry.next_start, 0});
    const std::optional<WindowId> id = splitter_.next(state.partition, from, rows.end);
    if (!id) break;
    if (id->ordinal == 0 && meter.steps() - steps_before >= most_steps) {
      stopped_at = id->first;
      break;
    }
    meter.tick();
    from = id->successor();
    if (plan.window.anchored() && state.consumed.contains(id->first)) continue;
    matcher_.open(state.partition, splitter_.window(state.partition, *id), state.carry);
    const WindowMatcher::Status status = matcher_.advance(kEndless, state.matches);
    state.carry = matcher_.carry();
    state.stats.groups_created += matcher_.groups_created();
    state.stats.groups_completed += matcher_.groups_completed();
    if (status == WindowMatcher::Status::Undecided && plan.windows_wait)
      state.blocked_at = id->first;
  }
  state.stats.steps += meter.steps() - steps_before;
  return stopped_at;
}

}  // namespace spectre
