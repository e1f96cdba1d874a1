#include "run/cuts.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerCut = 1 << 13;
constexpr int64_t kFirstLegRows = 1 << 9;
constexpr int64_t kLegGrowth = 4;
// A longer leg that began wrong shows that the runs do not meet.
constexpr int64_t kLongestRerun = 1 << 15;
constexpr int64_t kStepsBetweenLooks = 1 << 14;

struct Leg {
  Extent rows;
  Row first_start = kNoRow;  // Stays so if it is not run, or raises, as only a true run may.
  Row next_start = 0;
  MatchList matches = {};
  Stats stats = {};
};

std::vector<Leg> legs_of(Extent cut) {
  std::vector<Leg> legs;
  for (int64_t size = kFirstLegRows; cut.size() > 0; size *= kLegGrowth) {
    const Row end = size > kLongestRerun ? cut.end : std::min(cut.end, cut.begin + size);
    legs.push_back({{cut.begin, end}});
    cut.begin = end;
  }
  return legs;
}

// Stops early once it has spent `budget`, and then ends there.
Leg run_leg(Extent rows, Row next_start, const Stream& whole, Sequential& sequential,
            const std::atomic<int64_t>& budget = kEndless) {
  Leg leg{{rows.begin, rows.begin}, std::max(next_start, rows.begin)};
  Stream stream{whole.prepared, whole.consumed, leg.matches, leg.stats, whole.partition};
  stream.carry.next_start = next_start;
  while (leg.rows.end < rows.end && leg.stats.steps < budget.load(std::memory_order_relaxed)) {
    leg.rows.end = sequential.run(stream, {leg.rows.end, rows.end}, kStepsBetweenLooks);
  }
  leg.next_start = stream.carry.next_start;
  return leg;
}

// The legs that it does not get to stay unrun.
void guess(std::vector<Leg>& legs, const Stream& whole, Sequential& sequential,
           const std::atomic<int64_t>& budget) try {
  for (size_t i = 0; i < legs.size(); ++i) {
    const Extent rows = legs[i].rows;
    legs[i] = run_leg(rows, i > 0 ? legs[i - 1].next_start : 0, whole, sequential, budget);
    if (legs[i].rows.end == rows.end) continue;
    legs.insert(legs.begin() + i + 1, {{legs[i].rows.end, rows.end}});
    return;
  }
} catch (const DataError&) {
} catch (const LimitError&) {
}

}  // namespace

Row run_in_cuts(Stream& stream, Extent rows, Team& team, std::vector<MatchList>& pieces) {
  const Plan& plan = stream.prepared.plan;
  const int64_t count = std::min<int64_t>(team.size(), rows.size() / kLeastRowsPerCut);
  if (count < 2 || plan.consumes || plan.defines_read_match_number || stream.prepared.table.open) {
    return rows.begin;
  }
  const auto bound = [&](int64_t index) { return rows.begin + rows.size() * index / count; };
  std::vector<std::vector<Leg>> cuts(count);
  // A guess may try many starts that the true run skips. So once the first cut, which is true, has
  // ended, the others get no more than twice its work.
  std::atomic<int64_t> budget = kEndless;
  team.for_each(count, [&](size_t index, int) {
    const Extent own{bound(index), bound(index + 1)};
    Sequential sequential(stream.prepared, stream.consumed, team.interrupt());
    if (index > 0) return guess(cuts[index] = legs_of(own), stream, sequential, budget);
    try {
      cuts[0].push_back(run_leg(own, stream.carry.next_start, stream, sequential));
    } catch (...) {
      budget = 0;
      throw;
    }
    budget = 2 * cuts[0][0].stats.steps + kStepsBetweenLooks;
  });

  Sequential sequential(stream.prepared, stream.consumed, team.interrupt());
  Row& next_start = stream.carry.next_start;
  for (std::vector<Leg>& legs : cuts) {
    for (Leg& leg : legs) {
      if (leg.first_start != std::max(next_start, leg.rows.begin)) {
        if (leg.rows.end - std::max(next_start, leg.rows.begin) > kLongestRerun)
          return leg.rows.begin;
        leg = run_leg(leg.rows, next_start, stream, sequential);
      }
      next_start = std::max(next_start, leg.next_start);
      stream.carry.matches += static_cast<int64_t>(leg.matches.size());
      stream.stats.add(leg.stats);
      pieces.push_back(std::move(leg.matches));
    }
  }
  return rows.end;
}

}  // namespace spectre
