#include "input/index/sieve.hpp"

#include <numeric>

namespace spectre {

Candidates::Candidates(const RuleIndex& index, const Table& table, Team& team) : table_(table) {
  table.check_reorderable();
  for (const ColumnIndex& column : index.columns())
    columns_.push_back(column.sort_rows(table.columns[column.column()], team));
}

int64_t Candidates::count(const IndexedFilter& filter) const {
  if (filter.column_index == IndexedFilter::kNone) return table_.rows;
  int64_t total = std::ssize(nulls(filter));
  for (const Extent slots : filter.slots) total += std::ssize(in(filter, slots));
  return total;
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

void Sieve::sift(const Candidates& candidates, PassedRows& passed, Interrupt& interrupt) {
  const Table& table = candidates.table();
  std::vector<RowIndex> joined;
  if (filter_.column_index == IndexedFilter::kNone) {
    joined.resize(table.rows);
    std::iota(joined.begin(), joined.end(), RowIndex{0});
    return test(table, joined, false, passed, interrupt);
  }
  test(table, candidates.nulls(filter_), true, passed, interrupt);
  const bool may_repeat = filter_.form == Requirement::Form::Substrings &&
                          (filter_.slots.size() > 1 || filter_.slots[0].size() > 1);
  if (filter_.slots.size() == 1 && !may_repeat)
    return test(table, candidates.in(filter_, filter_.slots[0]), false, passed, interrupt);
  for (const Extent slots : filter_.slots)
    std::ranges::copy(candidates.in(filter_, slots), std::back_inserter(joined));
  if (may_repeat) {
    std::ranges::sort(joined);
    joined.erase(std::unique(joined.begin(), joined.end()), joined.end());
  }
  test(table, joined, false, passed, interrupt);
}

void Sieve::test(const Table& table, std::span<const RowIndex> rows, bool are_null,
                 PassedRows& passed, Interrupt& interrupt) {
  const bool null_is_doubt =
      filter_.sees_order ? filter_.takes_nulls : filter_.source.filter.null_is_doubt;
  for (size_t done = 0; done < rows.size(); done += kLanes) {
    if (tests_.works_by_row()) interrupt.check();
    const std::span block = rows.subspan(done, std::min<size_t>(kLanes, rows.size() - done));
    const Mask lanes = first_lanes(std::ssize(block));
    for (const int input : tests_.inputs()) {
      const int column = filter_.source.columns[tests_.instructions()[input].node->column];
      Register& target = evaluator_[input];
      static_cast<Block&>(target) = table.columns[column].gather(block, target.storage);
    }
    evaluator_.run_on_inputs(lanes);
    const auto [gate, doubt] =
        conjunction_of(evaluator_, lanes, are_null ? kAll : 0, null_is_doubt);
    for_each_lane(gate & ~doubt, [&](int lane) { passed.holds.push_back(block[lane]); });
    for_each_lane(doubt, [&](int lane) { passed.in_doubt.push_back(block[lane]); });
  }
}

}  // namespace spectre
