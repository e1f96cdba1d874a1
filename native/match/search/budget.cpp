#include "match/search/budget.hpp"

namespace spectre {

int64_t Budget::rows_since(Mark mark) const {
  const Row reached =
      work_.contiguous ? work_.furthest : std::max(work_.furthest, work_.horizon.end);
  return std::max<Row>(reached - mark.row, 1);
}

bool Budget::is_worse_than_linear_since(Mark mark) const {
  return (work_.meter.steps() - mark.steps) / steps_per_row() > rows_since(mark);
}

bool Budget::exceeds(Mark mark, int64_t limit) const {
  const int64_t excess = work_.meter.steps() - mark.steps - limit;
  return excess > 0 && excess / steps_per_row() >= rows_since(mark);
}

void Budget::check(size_t bytes) const {
  constexpr int64_t kAttemptsPerStreak = 10;
  const Plan& plan = work_.prepared.plan;
  const Table& table = work_.prepared.table;
  const Row start = table.input_row(work_.start) + table.offset;
  if (exceeds(attempt_, plan.search_steps)) {
    throw LimitError("took more than " + std::to_string(plan.search_steps) +
                         " steps; a smaller window or simpler conditions would shorten it",
                     "search_steps", start);
  }
  const int64_t of_streak =
      std::min(plan.search_steps, kEndless / kAttemptsPerStreak) * kAttemptsPerStreak;
  if (streak_ && exceeds(*streak_, of_streak)) {
    throw LimitError("and those before it failed over the same rows for more than " +
                         std::to_string(of_streak) +
                         " steps; a window, such as WITHIN 1000 EVENTS, would bound each",
                     "search_steps", start);
  }
  if (bytes > static_cast<size_t>(plan.search_memory)) {
    throw LimitError("needs more than " + std::to_string(plan.search_memory) + " bytes",
                     "search_memory", start);
  }
}

}  // namespace spectre
