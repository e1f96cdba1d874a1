#include "run/cuts.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerCut = 1 << 13;
constexpr int64_t kFirstLegRows = 1 << 9;
constexpr int64_t kLegGrowth = 4;
// A longer leg that began wrong shows that the runs do not meet.
constexpr int64_t kLongestRerun = 1 << 15;

struct Leg {
  Extent rows;
  Row first_start = kNoRow;  // Stays so after an error, which only a true run may raise.
  Row next_start = 0;
  MatchList matches = {};
  Stats stats = {};
};

std::vector<Leg> legs_of(Extent cut, bool is_first) {
  std::vector<Leg> legs;
  for (int64_t size = is_first ? cut.size() : kFirstLegRows; cut.size() > 0; size *= kLegGrowth) {
    const Row end = size > kLongestRerun ? cut.end : std::min(cut.end, cut.begin + size);
    legs.push_back({{cut.begin, end}});
    cut.begin = end;
  }
  return legs;
}

void run_leg(Leg& leg, Row next_start, const Stream& whole, Sequential& sequential) {
  Leg run{leg.rows, std::max(next_start, leg.rows.begin)};
  Stream stream{whole.prepared, whole.consumed, run.matches, run.stats, whole.partition};
  stream.carry.next_start = next_start;
  sequential.run(stream, run.rows);
  run.next_start = stream.carry.next_start;
  leg = std::move(run);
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
  team.for_each(count, [&](size_t index, int) {
    cuts[index] = legs_of({bound(index), bound(index + 1)}, index == 0);
    Sequential sequential(stream.prepared, stream.consumed, team.interrupt());
    Row next_start = stream.carry.next_start;
    try {
      for (Leg& leg : cuts[index]) {
        run_leg(leg, next_start, stream, sequential);
        next_start = leg.next_start;
      }
    } catch (const DataError&) {
      if (index == 0) throw;
    } catch (const LimitError&) {
      if (index == 0) throw;
    }
  });

  Sequential sequential(stream.prepared, stream.consumed, team.interrupt());
  Row& next_start = stream.carry.next_start;
  for (std::vector<Leg>& legs : cuts) {
    for (Leg& leg : legs) {
      if (leg.first_start != std::max(next_start, leg.rows.begin)) {
        if (leg.rows.end - std::max(next_start, leg.rows.begin) > kLongestRerun)
          return leg.rows.begin;
        run_leg(leg, next_start, stream, sequential);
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
