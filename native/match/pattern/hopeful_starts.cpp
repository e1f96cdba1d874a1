#include "match/pattern/hopeful_starts.hpp"

#include <array>
#include <utility>

#include "support/gallop.hpp"

namespace spectre {
namespace {

constexpr size_t kMostLinks = 8;
// An end costs about a quarter of a window.
constexpr int64_t kMostEndsPerStart = 2;

// Of rows that may come in any order, just one is taken.
void collect_in_order(const Pattern& pattern, std::vector<VariableId>& out) {
  using enum Pattern::Op;
  if (pattern.op == Not || pattern.op == Alternation) return;
  const int64_t rounds = std::min<int64_t>(pattern.minimum, pattern.op == Repeat ? 3 : 1);
  for (int64_t round = 0; round < rounds && out.size() < kMostLinks; ++round) {
    if (!pattern.variables.empty()) out.push_back(pattern.variables[0]);
    for (const Pattern& child : pattern.children) {
      collect_in_order(child, out);
      if (pattern.op == Permute) break;
    }
  }
}

// Follows the links backwards from ends that ascend.
class Walk {
 public:
  Walk(std::span<const Mask* const> links, const Table& table, Reach reach, const Bitmap& hopeful)
      : links_(links), table_(table), reach_(reach), hopeful_(hopeful) {}

  void end_at(Row end) {
    if (end >= table_.bounds[partition_ + 1]) partition_ = table_.partition_of(end, partition_);
    const Row floor = std::max(table_.bounds[partition_], marked_until_);
    Row row = end;
    for (size_t link = links_.size() - 1; link-- > 0;) {
      if ((row = last_before(link, row, floor)) < floor) return;
    }
    marked_until_ = row + 1;
    const Row first = reach_.first_of({floor, row + 1}, end);
    for (Word word = word_of(first); first <= row && word <= word_of(row); ++word) {
      std::atomic_ref(hopeful_[word])
          .fetch_or(lanes_within(word, first, row + 1), std::memory_order_relaxed);
    }
  }

 private:
  // The link's last row in [floor, before), or one below `floor`. No word is scanned twice.
  Row last_before(size_t link, Row before, Row floor) {
    Seen& seen = seen_[link];
    const Row from = std::max(floor, std::exchange(seen.until, before));
    for (Word word = word_of(before - 1); before > from && word >= word_of(from); --word) {
      if (const Mask rows = links_[link][word] & first_lanes(before - first_row(word)))
        return seen.last = highest_row(word, rows);
    }
    return seen.last;
  }

  struct Seen {
    Row until = 0;
    Row last = kNoRow;
  };

  std::span<const Mask* const> links_;
  const Table& table_;
  Reach reach_;
  const Bitmap& hopeful_;
  std::array<Seen, kMostLinks> seen_;
  size_t partition_ = 0;
  Row marked_until_ = 0;  // Earlier starts have an earlier end.
};

}  // namespace

Row Reach::first_of(Extent rows, Row end) const {
  if (!times)
    return std::clamp(end - static_cast<Row>(std::min<uint64_t>(most, end)), rows.begin, rows.end);
  const auto time = [&](Row row) { return static_cast<uint64_t>(times->at(row).integer); };
  const auto is_too_early = [&, last = time(end)](Row row) { return last - time(row) > most; };
  if (rows.size() == 0 || is_too_early(rows.end - 1)) return rows.end;
  return gallop(rows.begin, rows.end, 0, is_too_early);
}

std::optional<HopefulStarts> find_hopeful_starts(const Pattern& pattern,
                                                 std::span<const Mask* const> gates,
                                                 const Mask* starts, const Table& table,
                                                 Reach reach, Team& team) {
  std::vector<VariableId> needed;
  collect_in_order(pattern, needed);
  needed.resize(std::min(needed.size(), kMostLinks));
  std::vector<const Mask*> links;
  for (const VariableId variable : needed) links.push_back(gates[variable]);
  const int64_t most_ends = kMostEndsPerStart * count_bits(starts, table.rows);
  while (links.size() > 1 && count_bits(links.back(), table.rows) > most_ends) links.pop_back();
  if (links.size() < 2) return std::nullopt;
  Bitmap hopeful(table.rows);
  const std::vector<Extent> shares = team.shares_of(table.rows);
  team.for_each(shares.size(), [&](size_t share, int) {
    Walk walk(links, table, reach, hopeful);
    team.for_each_block(shares[share], [&](Row first, int count) {
      for_each_lane(links.back()[word_of(first)] & first_lanes(count),
                    [&](int lane) { walk.end_at(first + lane); });
    });
  });
  for (Word word = 0; word < words_for(table.rows); ++word) hopeful[word] &= starts[word];
  return HopefulStarts{starts, std::move(hopeful), needed[links.size() - 1], reach};
}

}  // namespace spectre
