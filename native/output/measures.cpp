#include "output/measures.hpp"

#include "output/unmatched.hpp"

namespace spectre {
namespace {

// Follows the matches through the partitions, counting them.
struct Numbering {
  size_t partition = 0;
  int64_t matches = 0;
  int64_t period = 0;  // The matches of one window are in one list.

  void advance(const Table& table, const MatchList& list, size_t match) {
    for (; list.start(match) >= table.bounds[partition + 1]; ++partition) matches = 0;
    matches += !is_unmatched(list.spans(match));
    period = match > 0 && list.start(match - 1) == list.start(match) ? period + 1 : 1;
  }
};

struct Share {
  const MatchList* list;
  size_t begin, end;
  Numbering numbering;
};

// With one row for each match, that row gives only the keys. Unless they are floats, whose zeros
// differ, any row of the partition will do, and its first stays in the cache.
bool first_row_stands_in(const Prepared& prepared) {
  return prepared.plan.rows == RowsPerMatch::One && prepared.table.order &&
         std::ranges::none_of(prepared.plan.partition_by, [&](int column) {
           return prepared.table.columns[column].kind() == Kind::Float;
         });
}

OutputBatch write_share(Share share, const Prepared& prepared, Writer writer) {
  const Table& table = prepared.table;
  const bool stands_in = first_row_stands_in(prepared);
  writer.reserve(share.end - share.begin);
  for (size_t match = share.begin; match < share.end; ++match) {
    share.numbering.advance(table, *share.list, match);
    const Extent partition = table.partition(share.numbering.partition);
    const Writer::Match next{share.list->start(match),
                             share.list->spans(match),
                             partition,
                             share.numbering.matches,
                             stands_in ? partition.begin : kNoRow,
                             share.numbering.period};
    if (writer.is_decided(next)) writer.write(next);
  }
  return writer.take();
}

// Counting the matches takes a pass on one worker, so it is done only if their numbers are read.
std::vector<Share> share_out(const Table& table, const std::deque<MatchList>& pieces,
                             int64_t matches_before, bool counts) {
  constexpr size_t kSpansPerShare = 1 << 16;
  std::vector<Share> shares;
  Numbering numbering{0, matches_before};
  for (const MatchList& list : pieces) {
    const size_t count = (list.spans(0, list.size()).size() + list.size()) / kSpansPerShare + 1;
    const size_t length = (list.size() + count - 1) / count;
    for (size_t begin = 0; begin < list.size(); begin += length) {
      const size_t end = std::min(list.size(), begin + length);
      if (!counts) numbering.partition = table.partition_of(list.start(begin));
      shares.push_back({&list, begin, end, numbering});
      for (size_t match = begin; counts && match < end; ++match)
        numbering.advance(table, list, match);
    }
  }
  return shares;
}

}  // namespace

std::vector<OutputBatch> compute_measures(const Prepared& prepared,
                                          const std::deque<MatchList>& pieces,
                                          int64_t matches_before, Team& team) {
  const Program program = prepared.compile(prepared.plan.measures, Shape::Gather);
  const bool counts =
      std::ranges::count(prepared.plan.graph.nodes, Op::MatchNumber, &Node::op) > 0 ||
      prepared.plan.window.periods > 1;
  const std::vector<Share> shares = share_out(prepared.table, pieces, matches_before, counts);
  std::vector<OutputBatch> batches(shares.size());
  team.for_each(shares.size(), [&](size_t index, int) {
    batches[index] =
        write_share(shares[index], prepared, Writer(prepared, program, team.interrupt()));
  });
  return batches;
}

}  // namespace spectre
