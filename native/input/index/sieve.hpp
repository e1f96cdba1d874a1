// The rows of a table that pass each filter of a rule index, at a cost that goes by its candidates.
#pragma once

#include "input/gates.hpp"
#include "input/index/rule_index.hpp"

namespace spectre {

// The rows that meet each requirement. The table may be in any order.
class Candidates {
 public:
  Candidates(const RuleIndex& index, const Table& table, Team& team);

  const Table& table() const { return table_; }
  // A row with several of the substrings counts for each.
  int64_t count(const IndexedFilter& filter) const;
  std::span<const RowIndex> in(const IndexedFilter& filter, Extent slots) const {
    return columns_[filter.column_index].in(slots);
  }
  // Those whose value is NULL, if they are candidates.
  std::span<const RowIndex> nulls(const IndexedFilter& filter) const {
    return in(filter, {ColumnIndex::kNullSlot, ColumnIndex::kNullSlot + filter.takes_nulls});
  }

 private:
  const Table& table_;
  std::vector<SlottedRows> columns_;
};

// A filter's gate, as lists. Each has a row once, and is in no particular order.
struct PassedRows {
  std::vector<RowIndex> holds;
  std::vector<RowIndex> in_doubt;

  size_t size() const { return holds.size() + in_doubt.size(); }
  size_t bytes() const { return size() * sizeof(RowIndex); }
};

// The conjunction of a program's results, and of a term that is NULL in `nulls` and else true.
Gate::Block conjunction_of(const Evaluator& tests, Mask lanes, Mask nulls, bool null_is_doubt);

// Tests one filter, on any number of tables, for one worker. If the filter sees the order, it tests
// nothing, and so passes more rows than the filter does.
class Sieve {
 public:
  Sieve(const IndexedFilter& filter, const Kernels& kernels);

  // Appends to `passed`.
  void sift(const Candidates& candidates, PassedRows& passed, Interrupt& interrupt);

 private:
  void test(const Table& table, std::span<const RowIndex> rows, bool are_null, PassedRows& passed,
            Interrupt& interrupt);

  const IndexedFilter& filter_;
  const Table no_table_;
  const Program tests_;
  Evaluator evaluator_;
};

}  // namespace spectre
