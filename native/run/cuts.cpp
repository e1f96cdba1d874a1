#include "run/cuts.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerCut = 1 << 13;
constexpr int64_t kFirstStretchRows = 1 << 9;
constexpr int64_t kStretchGrowth = 4;
// A longer stretch that began wrong shows that the runs do not meet.
constexpr int64_t kLongestRerun = 1 << 15;
constexpr int64_t kStepsBetweenLooks = 1 << 14;

struct Stretch {
  Extent rows;
  Row first_start = kNoRow;  // Stays so if it is not run, or raises, as only a true run may.
  Row next_start = 0;
  MatchList matches = {};
  Stats stats = {};
};

std::vector<Stretch> stretches_of(Extent cut) {
  std::vector<Stretch> stretches;
  for (int64_t size = kFirstStretchRows; cut.size() > 0; size *= kStretchGrowth) {
    const Row end = size > kLongestRerun ? cut.end : std::min(cut.end, cut.begin + size);
    stretches.push_back({{cut.begin, end}});
    cut.begin = end;
  }
  return stretches;
}

// Stops early once it has spent `budget`, and then ends there.
Stretch run_stretch(Extent rows, Row next_start, const PartitionState& whole,
                    Sequential& sequential, const std::atomic<int64_t>& budget = kEndless) {
  Stretch stretch{{rows.begin, rows.begin}, std::max(next_start, rows.begin)};
  PartitionState state{whole.prepared, whole.consumed, stretch.matches, stretch.stats,
                       whole.partition};
  state.carry.next_start = next_start;
  while (stretch.rows.end < rows.end &&
         stretch.stats.steps < budget.load(std::memory_order_relaxed)) {
    stretch.rows.end = sequential.run(state, {stretch.rows.end, rows.end}, kStepsBetweenLooks);
  }
  stretch.next_start = state.carry.next_start;
  return stretch;
}

// The stretches that it does not get to stay unrun.
void guess(std::vector<Stretch>& stretches, const PartitionState& whole, Sequential& sequential,
           const std::atomic<int64_t>& budget) try {
  for (size_t i = 0; i < stretches.size(); ++i) {
    const Extent rows = stretches[i].rows;
    stretches[i] =
        run_stretch(rows, i > 0 ? stretches[i - 1].next_start : 0, whole, sequential, budget);
    if (stretches[i].rows.end == rows.end) continue;
    stretches.insert(stretches.begin() + i + 1, {{stretches[i].rows.end, rows.end}});
    return;
  }
} catch (const DataError&) {
} catch (const LimitError&) {
}

}  // namespace

Row run_in_cuts(PartitionState& state, Extent rows, Team& team, std::vector<MatchList>& pieces) {
  const Plan& plan = state.prepared.plan;
  const int64_t count = std::min<int64_t>(team.size(), rows.size() / kLeastRowsPerCut);
  if (count < 2 || plan.consumes || plan.defines_read_match_number || state.prepared.table.open) {
    return rows.begin;
  }
  const auto bound = [&](int64_t index) { return rows.begin + rows.size() * index / count; };
  std::vector<std::vector<Stretch>> cuts(count);
  // A guess may try many starts that the true run skips. So once the first cut, which is true, has
  // ended, the others get no more than twice its work.
  std::atomic<int64_t> budget = kEndless;
  team.for_each(count, [&](size_t index, int) {
    const Extent own{bound(index), bound(index + 1)};
    Sequential sequential(state.prepared, state.consumed, team.interrupt());
    if (index > 0) return guess(cuts[index] = stretches_of(own), state, sequential, budget);
    try {
      cuts[0].push_back(run_stretch(own, state.carry.next_start, state, sequential));
    } catch (...) {
      budget = 0;
      throw;
    }
    budget = 2 * cuts[0][0].stats.steps + kStepsBetweenLooks;
  });

  Sequential sequential(state.prepared, state.consumed, team.interrupt());
  Row& next_start = state.carry.next_start;
  for (std::vector<Stretch>& stretches : cuts) {
    for (Stretch& stretch : stretches) {
      if (stretch.first_start != std::max(next_start, stretch.rows.begin)) {
        if (stretch.rows.end - std::max(next_start, stretch.rows.begin) > kLongestRerun)
          return stretch.rows.begin;
        stretch = run_stretch(stretch.rows, next_start, state, sequential);
      }
      next_start = std::max(next_start, stretch.next_start);
      state.carry.matches += static_cast<int64_t>(stretch.matches.size());
      state.stats.add(stretch.stats);
      pieces.push_back(std::move(stretch.matches));
    }
  }
  return rows.end;
}

}  // namespace spectre
