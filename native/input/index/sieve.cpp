#include "input/index/sieve.hpp"

#include <numeric>
#include <utility>

namespace spectre {

Candidates::Candidates(const RuleIndex& index, const Table& table, Team& team) : table_(table) {
  table.check_reorderable();
  for (const ColumnIndex& column : index.columns())
    columns_.push_back(column.sort_rows(table.columns[column.column()], team));
}

int64_t Candidates::count(const IndexedFilter& filter) const {
  if (filter.column_index == IndexedFilter::kNone) return table_.rows;
  int64_t total = std::ssize(nulls(filter));
  for (const Extent slots : filter.slots)
    total += std::ssize(columns_[filter.column_index].in(slots));
  return total;
}

std::span<const RowIndex> Candidates::nulls(const IndexedFilter& filter) const {
  constexpr Row kSlot = ColumnIndex::kNullSlot;
  return columns_[filter.column_index].in({kSlot, kSlot + filter.takes_nulls});
}

size_t Candidates::list(const IndexedFilter& filter, std::vector<RowIndex>& rows) const {
  if (filter.column_index == IndexedFilter::kNone) {
    rows.resize(table_.rows);
    std::iota(rows.begin(), rows.end(), RowIndex{0});
    return 0;
  }
  const std::span first = nulls(filter);
  rows.assign(first.begin(), first.end());
  for (const Extent slots : filter.slots) {
    const std::span more = columns_[filter.column_index].in(slots);
    rows.insert(rows.end(), more.begin(), more.end());
  }
  if (filter.form == Requirement::Form::Substrings &&
      (filter.slots.size() > 1 || filter.slots[0].size() > 1)) {
    std::sort(rows.begin() + first.size(), rows.end());
    rows.erase(std::unique(rows.begin() + first.size(), rows.end()), rows.end());
  }
  return first.size();
}

Gate::Block conjunction_of(const Evaluator& tests, Mask lanes, Mask nulls, bool null_is_doubt) {
  Mask failed = 0;
  for (size_t i = 0; i < tests.program().results().size(); ++i) {
    const Register& term = tests.result(i);
    failed |= term.failed & lanes;
    lanes &= ~(term.failed | term.is_false());
    nulls |= term.nulls;
  }
  const Mask doubt = failed | (null_is_doubt ? nulls & lanes : 0);
  return {(lanes & ~nulls) | doubt, doubt};
}

Sieve::Sieve(const IndexedFilter& filter, const Kernels& kernels)
    : filter_(filter),
      no_table_(),
      tests_(*filter.source.graph, no_table_,
             std::span(filter.tests).first(filter.sees_order ? 0 : filter.tests.size()),
             Shape::Gather, kernels),
      evaluator_(tests_) {}

// `read(input, first, count, scratch)` gives a block of the list, and `name(place)` what to append.
template <class Read, class Name>
void Sieve::test(size_t count, size_t nulls, Read read, Name name, PassedRows& passed,
                 Interrupt& interrupt) {
  const bool null_is_doubt =
      filter_.sees_order ? filter_.takes_nulls : filter_.source.filter.null_is_doubt;
  for (int64_t first = 0; std::cmp_less(first, count); first += kLanes) {
    if (tests_.works_by_row()) interrupt.check();
    const int size = static_cast<int>(std::min<int64_t>(kLanes, count - first));
    for (size_t input = 0; input < tests_.inputs().size(); ++input) {
      Register& target = evaluator_[tests_.inputs()[input]];
      static_cast<Block&>(target) = read(input, first, size, target.storage);
    }
    evaluator_.run_on_inputs(first_lanes(size));
    const auto [gate, doubt] =
        conjunction_of(evaluator_, first_lanes(size),
                       first_lanes(static_cast<int64_t>(nulls) - first), null_is_doubt);
    for_each_lane(gate & ~doubt, [&](int lane) { passed.holds.push_back(name(first + lane)); });
    for_each_lane(doubt, [&](int lane) { passed.in_doubt.push_back(name(first + lane)); });
  }
}

void Sieve::sift(const Candidates& candidates, PassedRows& passed, Interrupt& interrupt) {
  constexpr size_t kMostKeptRows = 256;  // A stream keeps a sieve for each of its filters.
  const size_t nulls = candidates.list(filter_, rows_);
  const auto gather = [&](size_t input, Row first, int size, void* scratch) {
    const Column& column = candidates.table().columns[column_of(tests_.inputs()[input])];
    return column.gather(std::span(rows_).subspan(first, size), scratch);
  };
  test(rows_.size(), nulls, gather, [&](Row place) { return rows_[place]; }, passed, interrupt);
  if (rows_.size() > kMostKeptRows) rows_ = std::vector<RowIndex>();
}

void Sieve::sift(size_t count, size_t nulls, const std::function<const Column&(int)>& column,
                 PassedRows& passed, Interrupt& interrupt) {
  std::vector<const Column*> columns;
  for (const int input : tests_.inputs()) columns.push_back(&column(column_of(input)));
  // An operation may read all 64 lanes, and only a whole block is read in place.
  const auto read = [&](size_t input, Row first, int, void* scratch) {
    return columns[input]->read(first, kLanes, scratch);
  };
  test(
      count, nulls, read, [](Row place) { return static_cast<RowIndex>(place); }, passed,
      interrupt);
}

}  // namespace spectre
