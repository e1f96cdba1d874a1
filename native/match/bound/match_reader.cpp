#include "match/bound/match_reader.hpp"

#include <utility>

namespace spectre {

MatchReader::MatchReader(const Prepared& prepared, bool backtracks)
    : prepared_(prepared),
      graph_(prepared.plan.graph),
      backtracks_(backtracks),
      sets_(graph_.sets.size()),
      foldings_(graph_.nodes.size()) {}

void MatchReader::forget() {
  for (SetIndex* index : active_sets_) {
    index->entries.clear();
    index->spans_seen = 0;
    index->active = false;
  }
  active_sets_.clear();
  for (Folding* folding : active_accumulators_) {
    folding->accumulator.clear();
    folding->next_span = 0;
    folding->active = false;
  }
  active_accumulators_.clear();
}

void MatchReader::on_new_rows(Extent partition) {
  partition_ = partition;
  for (const std::unique_ptr<Folding>& folding : foldings_) {
    if (!folding) continue;
    folding->accumulator.forget_block();
    if (!folding->accumulator.value().failed()) continue;
    folding->accumulator.clear();  // It may have failed for want of a row.
    folding->next_span = 0;
  }
}

void MatchReader::take_back(Row row, size_t spans) {
  for (SetIndex* index : active_sets_) {
    while (!index->entries.empty() && index->entries.back().span >= spans) {
      index->entries.pop_back();
    }
    index->spans_seen = std::min(index->spans_seen, spans);
  }
  for (Folding* folding : active_accumulators_) {
    folding->accumulator.drop_after(row);
    folding->next_span = std::min(folding->next_span, spans == 0 ? 0 : spans - 1);
  }
}

const MatchReader::SetIndex& MatchReader::index_of(int set) {
  SetIndex& index = sets_[set];
  if (!std::exchange(index.active, true)) active_sets_.push_back(&index);
  const std::vector<uint8_t>& members = graph_.sets[set];
  for (; index.spans_seen < spans_.size(); ++index.spans_seen) {
    if (!members[spans_[index.spans_seen].label.variable]) continue;
    index.entries.push_back({index.spans_seen, count_through(index, kEndless)});
  }
  return index;
}

int64_t MatchReader::count_through(const SetIndex& index, Row row) const {
  auto after = index.entries.end();
  if (!index.entries.empty() && spans_[index.entries.back().span].first() > row) {
    after = std::ranges::partition_point(
        index.entries, [&](const auto& entry) { return spans_[entry.span].first() <= row; });
  }
  if (after == index.entries.begin()) return 0;
  const Span& span = spans_[after[-1].span];
  const int64_t lanes = std::min<int64_t>(row - first_row(span.word), kLanes) + 1;
  return after[-1].before + std::popcount(span.bits & first_lanes(lanes));
}

MatchReader::Bound MatchReader::nth(const SetIndex& index, int64_t position) const {
  auto after = position == 0 ? index.entries.begin() + 1 : index.entries.end();
  if (after[-1].before > position) {
    after = std::ranges::upper_bound(index.entries, position, {}, &SetIndex::Entry::before);
  }
  const Span& span = spans_[after[-1].span];
  const int64_t within = position - after[-1].before;
  const bool is_last = within + 1 == std::popcount(span.bits);
  return {is_last ? span.last() : lowest_row(span.word, drop_lowest(span.bits, within)),
          span.label.variable};
}

MatchReader::Bound MatchReader::find_by_index(const Place& place, Row current) {
  const SetIndex& index = index_of(place.is_current() ? 0 : place.set);
  const int64_t count = count_through(index, place.running ? current : kEndless);
  if (place.index >= count) return {};
  return nth(index, place.from_last ? count - 1 - place.index : place.index);
}

Value MatchReader::name_of(int variable) const {
  return Value(std::string_view(prepared_.plan.conditions[variable].name));
}

Value MatchReader::classify(const Place& place, Row current) {
  const Bound bound = find(place, current);
  if (bound.row == kNoRow) return Value();
  if (place.shift == 0) return name_of(bound.variable);
  const Row row = bound.row + place.shift;
  const auto span =
      std::ranges::partition_point(spans_, [&](const Span& each) { return each.last() < row; });
  const bool is_bound =
      span != spans_.end() && span->word == word_of(row) && span->bits & bit_of(row);
  return is_bound ? name_of(span->label.variable) : Value();
}

Accumulator& MatchReader::fold_through(NodeId id, Row row) {
  const Node& node = graph_.nodes[id];
  if (!foldings_[id]) [[unlikely]] {
    foldings_[id].reset(new Folding{Accumulator(node, prepared_.arguments_of(id), backtracks_)});
  }
  Folding& folding = *foldings_[id];
  if (!std::exchange(folding.active, true)) active_accumulators_.push_back(&folding);
  const std::vector<uint8_t>& members = graph_.sets[node.place.set];
  for (size_t at = folding.next_span; at < spans_.size() && spans_[at].first() <= row; ++at) {
    folding.next_span = at;
    const Span& span = spans_[at];
    if (!members[span.label.variable]) continue;
    const Mask rows =
        span.bits & lanes_within(span.word, folding.accumulator.last() + 1, saturating_add(row, 1));
    if (rows == 0) continue;
    if (folding.accumulator.sees_match()) {
      folding.accumulator.show(name_of(span.label.variable), Value(match_number_));
    }
    folding.accumulator.add(span.word, rows);
    rows_folded_ += std::popcount(rows);
  }
  return folding.accumulator;
}

Value MatchReader::value(NodeId id, Row current) {
  const Node& node = graph_.nodes[id];
  if (node.op == Op::MatchNumber) return Value(match_number_);
  if (node.op == Op::Classifier) return classify(node.place, current);
  if (node.op == Op::Aggregate) {
    const Row through = node.place.running ? current : kEndless;
    if (node.args.empty()) return Value(count_through(index_of(node.place.set), through));
    return fold_through(id, through).value();
  }
  if (node.op == Op::PeriodNumber) return Value(period_);
  const Row bound = locate(node.place, current);
  if (bound == kNoRow) return Value();
  const Table& table = prepared_.table;
  const Row row = bound + node.place.shift;
  if (row >= partition_.end && table.open) return Value::failure(kAwaitsRow);
  if (!partition_.contains(row)) return Value();
  return node.op == Op::RowNumber ? Value(table.input_row(row))
                                  : table.columns[node.column].at(row);
}

bool MatchReader::preview(NodeId aggregate, VariableId tested, Word word, Mask rows,
                          Register& out) {
  const Node& node = graph_.nodes[aggregate];
  if (node.args.empty()) {
    Accumulator::preview_count(rows, rows, count_through(index_of(node.place.set), kEndless), out);
  } else if (!fold_through(aggregate, kEndless).preview(word, rows, out)) {
    return false;
  }
  if (graph_.sets[node.place.set][tested]) return true;
  // The tested row does not count, so each lane gets the value of the one before it.
  const size_t width = width_of(out.kind);
  std::memmove(out.storage + width, out.storage, width * (kLanes - 1));
  out.nulls <<= 1;
  out.store(std::countr_zero(rows), value(aggregate, kEndless));
  return true;
}

bool MatchReader::describe(NodeId id, std::vector<int64_t>& signature) {
  const Node& node = graph_.nodes[id];
  if (node.op == Op::MatchNumber) return true;  // Failures are forgotten when it changes.
  if (node.op == Op::Aggregate && !node.args.empty()) {
    return fold_through(id, kEndless).describe(signature);
  }
  const Place& place = node.place;
  const SetIndex& index = index_of(place.is_current() ? 0 : place.set);
  const int64_t count = count_through(index, kEndless);
  if (node.op == Op::Aggregate) {
    signature.push_back(count);
    return true;
  }
  int64_t depth = place.index + 1;
  if (node.op == Op::Classifier && place.shift != 0) {
    if (!place.from_last || place.set > 0) return false;
    depth += std::max<int64_t>(0, -place.shift);
  }
  const auto append = [&](Bound bound) {
    signature.push_back(bound.row);
    if (node.op == Op::Classifier) signature.push_back(bound.variable);
  };
  signature.push_back(std::min(count, depth));
  if (!place.from_last) {
    if (count >= depth) append(nth(index, place.index));
    return true;
  }
  for (int64_t back = 1; back <= std::min(count, depth); ++back) append(nth(index, count - back));
  return true;
}

size_t MatchReader::bytes() const {
  size_t total = 0;
  for (const Folding* folding : active_accumulators_) total += folding->accumulator.bytes();
  return total;
}

}  // namespace spectre
