#include "window/sequential.hpp"

namespace spectre {

Row Sequential::run(PartitionState& state, Extent rows, int64_t most_steps) {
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
    from = id->successor();
    evaluate(state, *id);
  }
  state.stats.steps += meter.steps() - steps_before;
  return stopped_at;
}

}  // namespace spectre
