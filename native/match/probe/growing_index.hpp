// What an EqualityIndex is to a table, for one partition that gains a few rows at a time.
//
// Its rows are counted from the partition's first, so it stays right when the partition moves.
#pragma once

#include "support/rows_by_code.hpp"

namespace spectre {

struct GrowingIndex {
  struct Variable {
    RowsByCode rows;            // Of its gate, by the hash of their key.
    Row last_keyless = kNoRow;  // The last of its gate whose key is NULL.
  };

  int64_t bytes() const {
    int64_t total = 0;
    for (const Variable& each : variables) total += each.rows.bytes();
    return total;
  }

  std::vector<Variable> variables;  // By variable. Those without an equality stay empty.
  Extent rows;
};

}  // namespace spectre
