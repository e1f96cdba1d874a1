#include "stream/upkeep/retention.hpp"

#include "stream/storage/row_order.hpp"

namespace spectre {

Time Retention::last_use(const Key& key) const {
  if (!plan_.has_timers()) return kStartOfTime;
  if (!plan_.hops_in(WindowPlan::Measure::Distance)) {
    return plan_.keeps_keys ? kStartOfTime : key.progress.quiet_until;
  }
  return plan_.lifespan.closing_after(
      RowOrder(plan_).time(space_.store(), key.partition().end - 1));
}

Weight Retention::weigh(const Key& key, PushEnd end) const {
  const Progress& now = key.progress;
  if (now.rows == 0) return {};
  const std::span<const KeyState> earlier = Histories::useful_states(key, end);
  if (earlier.empty() && key.is_idle() && !plan_.keeps_keys && last_use(key) <= end.watermark) {
    return {};
  }
  int64_t bytes = KeyMap::kBytesPerKey + earlier.size_bytes() + key.attempt_bytes +
                  now.open.size() * (sizeof(OpenWindow) + sizeof(Pursuit)) +
                  (key.agenda ? key.agenda->bytes() : 0);
  if (key.tracks && !key.tracks->empty()) bytes += key.tracks->bytes();
  if (!earlier.empty() && earlier.back().tracks) {
    bytes +=
        std::ssize(earlier) * earlier.back().tracks->bytes();  // The others weigh much the same.
  }
  const Progress& oldest = earlier.empty() ? now : earlier[0].progress;
  const auto windows = static_cast<int64_t>(now.open.size());
  return {now.rows - std::max(key.kept, oldest.frontier() - plan_.lookback), bytes,
          windows + (key.tracks ? key.tracks->windows() : 0)};
}

}  // namespace spectre
