// AFTER MATCH SKIP FOR on a live key. Its quiet period is a time, and so needs none of its rows.
#pragma once

#include "stream/keys/key.hpp"

namespace spectre {

// For each match that comes out. Later windows wait for its window, whose last match thus counts.
inline void begin_quiet_period(Key& key, std::span<const Span> match, const StreamPlan& plan,
                               const Prepared& prepared) {
  if (!plan.has_quiet_periods() || match.empty()) return;
  key.progress.quiet_until = plan.time_reaching(end_of_quiet(prepared, match.back().last()));
}

// The key's next window is none before this.
inline WindowId after_quiet_period(const Key& key, const StreamPlan& plan,
                                   const Prepared& prepared) {
  const Progress& progress = key.progress;
  if (progress.quiet_until == kStartOfTime) return progress.next;
  const Extent rows{key.placed(progress.next.first), key.partition().end};
  const Row first = first_row_from(prepared, plan.distance_at(progress.quiet_until), rows);
  return std::max(progress.next, key.counted({first, 0}));
}

// Before a window is opened.
inline void pass_quiet_rows(Key& key, const StreamPlan& plan, const Prepared& prepared) {
  Progress& progress = key.progress;
  if (progress.quiet_until == kStartOfTime) return;
  progress.next = after_quiet_period(key, plan, prepared);
  if (progress.next.first < progress.rows) progress.quiet_until = kStartOfTime;
}

}  // namespace spectre
