// The filters of many rules, each once, and indexed by what it requires of a column.
//
// It depends on no events, and takes microseconds a filter to build. `Candidates` applies it to a
// table, and a `Sieve` tests the rows that it gives.
#pragma once

#include "input/index/column_index.hpp"
#include "input/input_plan.hpp"

namespace spectre {

// A filter, as one rule has it. The graph and the columns outlive the index.
struct FilterUse {
  const Graph* graph;
  std::span<const int> columns;  // The place of each of the graph's columns in the common table.
  Filter filter;
};

struct IndexedFilter {
  static constexpr int kNone = -1;

  FilterUse source;  // Its first use, in whose graph the tests are. A `base` may have no node.
  int uses = 0;
  // Without a column index, every row is a candidate.
  int column_index = kNone;
  Requirement::Form form = {};
  std::vector<Extent> slots = {};
  bool takes_nulls = false;  // A NULL in that column protects nothing, so it may be in doubt.
  // The terms that remain to be tested on a candidate, in their order.
  std::vector<NodeId> tests = {};
  bool sees_order = false;  // Some of them read other rows.
  // If it has a requirement and tests: the filter that passes its candidates, the NULLs in doubt.
  int base = kNone;
};

class RuleIndex {
 public:
  explicit RuleIndex(std::span<const FilterUse> uses);

  const std::vector<IndexedFilter>& filters() const { return filters_; }
  // Uses with one number pass the same rows, and are in doubt on the same.
  int number_of(size_t use) const { return numbers_[use]; }
  const std::vector<ColumnIndex>& columns() const { return columns_; }

 private:
  std::vector<IndexedFilter> filters_;
  std::vector<int> numbers_;
  std::vector<ColumnIndex> columns_;
};

}  // namespace spectre
