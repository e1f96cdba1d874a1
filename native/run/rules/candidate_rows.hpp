// The rows that meet one requirement, and their values side by side. For any number of workers.
//
// They lie all over the table, where each value is a cache miss. So it is copied once, for all the
// filters that have this requirement.
#pragma once

#include <mutex>

#include "input/index/sieve.hpp"

namespace spectre {

class CandidateRows {
 public:
  CandidateRows(const Candidates& all, const IndexedFilter& filter) : table_(all.table()) {
    nulls_ = all.list(filter, rows_);
  }

  // In the table. The NULLs come first.
  const std::vector<RowIndex>& rows() const { return rows_; }
  size_t nulls() const { return nulls_; }

  const Column& column(int number) {
    const std::lock_guard lock(mutex_);
    if (!columns_.contains(number)) columns_.emplace(number, table_.columns[number].taken(rows_));
    return columns_.at(number);
  }

 private:
  const Table& table_;
  std::vector<RowIndex> rows_;
  size_t nulls_;
  std::mutex mutex_;
  std::map<int, Column> columns_;
};

}  // namespace spectre
