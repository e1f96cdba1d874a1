#include "window/stream.hpp"

namespace spectre {

Row Sequential::run(Stream& stream, Extent rows, int64_t most_steps) {
  const Plan& plan = stream.prepared.plan;
  Meter& meter = matcher_.search().meter();
  const int64_t steps_before = meter.steps();
  Row stopped_at = rows.end;
  for (WindowId from{rows.begin, 0}; !stream.blocked_at;) {
    from = std::max(from, WindowId{stream.carry.next_start, 0});
    const std::optional<WindowId> id = splitter_.next(stream.partition, from, rows.end);
    if (!id) break;
    if (id->ordinal == 0 && meter.steps() - steps_before >= most_steps) {
      stopped_at = id->first;
      break;
    }
    meter.tick();
    from = id->successor();
    if (plan.window.anchored() && stream.consumed.contains(id->first)) continue;
    matcher_.open(stream.partition, splitter_.window(stream.partition, *id), stream.carry);
    const WindowMatcher::Status status = matcher_.advance(kEndless, stream.matches);
    stream.carry = matcher_.carry();
    stream.stats.groups_created += matcher_.groups_created();
    stream.stats.groups_completed += matcher_.groups_completed();
    if (status == WindowMatcher::Status::Undecided && plan.windows_wait)
      stream.blocked_at = id->first;
  }
  stream.stats.steps += meter.steps() - steps_before;
  return stopped_at;
}

}  // namespace spectre
