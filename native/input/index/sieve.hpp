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
  // Replaces `rows` by them, each once. Those whose value is NULL come first, and it counts those.
  size_t list(const IndexedFilter& filter, std::vector<RowIndex>& rows) const;

 private:
  std::span<const RowIndex> nulls(const IndexedFilter& filter) const;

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
  // The same for a list of candidates whose values `column(number)` has side by side. It appends
  // their places in that list.
  void sift(size_t count, size_t nulls, const std::function<const Column&(int)>& column,
            PassedRows& passed, Interrupt& interrupt);

 private:
  template <class Read, class Name>
  void test(size_t count, size_t nulls, Read read, Name name, PassedRows& passed,
            Interrupt& interrupt);
  int column_of(int input) const {
    return filter_.source.columns[tests_.instructions()[input].node->column];
  }

  const IndexedFilter& filter_;
  const Table no_table_;
  const Program tests_;
  Evaluator evaluator_;
  std::vector<RowIndex> rows_;
};

}  // namespace spectre
