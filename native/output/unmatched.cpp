#include "output/unmatched.hpp"

#include <algorithm>

namespace spectre {

Row insert_unmatched_rows(std::deque<MatchList>& pieces, Extent rows,
                          std::span<const Extent> undecided) {
  MatchList merged;
  Row covered = rows.begin;
  const auto fill_until = [&](Row end) {
    while (covered < end) {
      if (!undecided.empty() && undecided.front().begin <= covered) {
        covered = std::max(covered, undecided.front().end);
        undecided = undecided.subspan(1);
        continue;
      }
      const Word word = word_of(covered);
      const Row until = undecided.empty() ? end : std::min(end, undecided.front().begin);
      const Span span{word, lanes_within(word, covered, until), {kUnmatched, false}};
      merged.add(covered, {&span, 1});
      covered = span.last() + 1;
    }
  };
  for (const MatchList& piece : pieces) {
    for (size_t match = 0; match < piece.size(); ++match) {
      const std::span<const Span> spans = piece.spans(match);
      fill_until(piece.start(match));
      merged.add(piece.start(match), spans);
      covered = std::max(covered, (spans.empty() ? piece.start(match) : spans.back().last()) + 1);
    }
  }
  fill_until(rows.end);
  pieces.clear();
  pieces.push_back(std::move(merged));
  return covered;
}

}  // namespace spectre
