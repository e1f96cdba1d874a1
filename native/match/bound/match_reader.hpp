// Answers what expressions ask of a match: navigation, aggregates, classifiers, its number.
//
// It catches up with the match only when asked, and keeps what it has worked out until those rows
// are taken back. So each row costs O(1), backtracking included, and unused answers cost nothing.
#pragma once

#include <memory>
#include <utility>

#include "match/bound/accumulator.hpp"
#include "match/prepared.hpp"

namespace spectre {

class MatchReader {
 public:
  // `backtracks` allows `drop_after`.
  MatchReader(const Prepared& prepared, bool backtracks);

  // Begins another match.
  void reset(Extent partition, int64_t match_number) {
    partition_ = partition;
    match_number_ = match_number;
    if (has_worked_out()) forget();
  }

  void set_period(int64_t period) { period_ = period; }

  // Call when the table has gained rows. The match stays, and now lies in `partition`.
  void on_new_rows(Extent partition);

  // The match so far. It may differ from the last one only by what `drop_after` was told of, and
  // by rows added at its end.
  void look_at(std::span<const Span> spans) { spans_ = spans; }

  // Call when the match has lost its rows after `row`, and has `spans` left.
  void drop_after(Row row, size_t spans) {
    if (has_worked_out()) take_back(row, spans);
  }

  // Running values end at `current`, a bound row; it may only grow between resets and drops.
  Value value(NodeId id, Row current);

  // An aggregate's value in each of these lanes, if it were bound to `tested`, and those before it
  // to one of the aggregate's variables after the match. False if one of the values would be a
  // failure.
  bool preview(NodeId aggregate, VariableId tested, Word word, Mask rows, Register& out);

  // The rows that aggregates have taken in since the last call.
  int64_t take_rows_folded() { return std::exchange(rows_folded_, 0); }

  // The bound row that `place` names before its shift, or kNoRow.
  Row locate(const Place& place, Row current) {
    return place.is_current() ? current : find(place, current).row;
  }

  // Appends all that the node's values depend on, now and after any further rows. False if that
  // has no small description.
  bool describe(NodeId id, std::vector<int64_t>& signature);

  size_t bytes() const;

 private:
  // The spans that belong to a set of variables, and how many of its rows precede each.
  struct SetIndex {
    struct Entry {
      size_t span;
      int64_t before;
    };
    std::vector<Entry> entries;
    size_t spans_seen = 0;
    bool active = false;
  };

  struct Folding {
    Accumulator accumulator;
    size_t next_span = 0;
    bool active = false;
  };

  struct Bound {
    Row row = kNoRow;
    int variable = -1;
  };

  bool has_worked_out() const { return !active_sets_.empty() || !active_accumulators_.empty(); }
  void forget();
  const SetIndex& index_of(int set);
  int64_t count_through(const SetIndex& index, Row row) const;
  Bound nth(const SetIndex& index, int64_t position) const;

  // A first or last row is nearly always in a span at that end, which needs no index.
  Bound find(const Place& place, Row current) {
    constexpr size_t kNearSpans = 8;
    if (place.index > 0) return find_by_index(place, current);
    const uint8_t* members = graph_.sets[std::max(place.set, 0)].data();
    const Row through = place.running ? current : kEndless;
    for (size_t near = 0; near < spans_.size(); ++near) {
      if (near == kNearSpans) return find_by_index(place, current);
      const Span& span = spans_[place.from_last ? spans_.size() - 1 - near : near];
      if (!members[span.label.variable]) continue;
      const Row row = place.from_last ? span.last() : span.first();
      return row <= through ? Bound{row, span.label.variable} : find_by_index(place, current);
    }
    return {};
  }

  Bound find_by_index(const Place& place, Row current);
  Value classify(const Place& place, Row current);
  Accumulator& fold_through(NodeId id, Row row);
  void take_back(Row row, size_t spans);
  Value name_of(int variable) const;

  const Prepared& prepared_;
  const Graph& graph_;
  bool backtracks_;
  std::span<const Span> spans_;
  Extent partition_;
  int64_t match_number_ = 0, period_ = 0, rows_folded_ = 0;
  std::vector<SetIndex> sets_;
  std::vector<std::unique_ptr<Folding>> foldings_;  // By node.
  std::vector<SetIndex*> active_sets_;
  std::vector<Folding*> active_accumulators_;
};

}  // namespace spectre
