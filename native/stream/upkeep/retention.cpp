#include "stream/upkeep/retention.hpp"

#include "stream/storage/row_order.hpp"

namespace spectre {
namespace {

constexpr int64_t kKeyBytes = sizeof(KeyMap::value_type) + 48;  // With the map's own.

}  // namespace

Time Retention::last_use(const Key& key) const {
  const WindowPlan& window = plan_.plan.window;
  if (!plan_.has_timers()) return kStartOfTime;
  if (!plan_.hops_in(WindowPlan::Measure::Distance)) {
    return plan_.keeps_keys ? kStartOfTime : key.progress.quiet_until;
  }
  const Time last = RowOrder(plan_).time(space_.store(), key.partition().end - 1);
  return plan_.has_real_clock() ? time_of(real_of(last) + window.size.real)
                                : last + plan_.time_reaching(window.size);
}

Weight Retention::weigh(const Key& key, PushEnd end) const {
  const Progress& now = key.progress;
  if (now.rows == 0) return {};
  const std::span<const KeyState> earlier = Histories::useful_states(key, end);
  if (earlier.empty() && now.open.empty() && !plan_.keeps_keys && last_use(key) <= end.watermark) {
    return {};
  }
  const int64_t bytes = kKeyBytes + earlier.size_bytes() + key.attempt_bytes +
                        now.open.size() * (sizeof(OpenWindow) + sizeof(Pursuit)) +
                        (key.agenda ? key.agenda->bytes() : 0);
  const Progress& oldest = earlier.empty() ? now : earlier[0].progress;
  return {now.rows - std::max(key.kept, oldest.frontier() - plan_.lookback), bytes};
}

}  // namespace spectre
