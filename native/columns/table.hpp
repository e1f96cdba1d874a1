// The input as the matcher sees it: partitions side by side, each in order.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "columns/bitmap.hpp"
#include "columns/column.hpp"
#include "columns/placement.hpp"
#include "columns/skipped_rows.hpp"
#include "support/errors.hpp"

namespace spectre {

struct Table {
  int64_t rows = 0;
  std::vector<Column> columns;
  std::map<int, Column> terms;  // The values of some nodes of the expressions, computed ahead.
  std::vector<Row> bounds;      // Where each partition begins, and then `rows`.
  Buffer<RowIndex> order;       // Each row's place in the input; empty if the input was in order.
  Placement placement;          // The inverse of `order`, until the columns have been moved.
  // For a range cut from one partition: the rows of that before row 0.
  int64_t offset = 0;
  // Whether more rows may follow in every partition.
  bool open = false;
  // It is known that the query can measure on every time.
  bool has_sound_times = false;
  // For a view of some rows of the input: the place of row 0 in that.
  Row first_input_row = 0;
  // With this, an evaluation that raises counts as NULL. Only a live stream has it.
  std::shared_ptr<SkippedRows> skipped = nullptr;

  // The same rows, without columns. This table must outlive it.
  Table borrowed() const { return {rows, {}, {}, bounds, order.borrowed(), {}, offset, open}; }

  size_t partitions() const { return bounds.size() - 1; }
  Extent partition(size_t index) const { return {bounds[index], bounds[index + 1]}; }
  size_t partition_of(Row row) const {
    return std::ranges::upper_bound(bounds, row) - bounds.begin() - 1;
  }
  // For a row that is in the partition `from`, or likely in one soon after it.
  size_t partition_of(Row row, size_t from) const {
    size_t stride = 1;
    for (; from + stride < bounds.size() && bounds[from + stride] <= row; stride *= 2)
      from += stride;
    const auto end = bounds.begin() + std::min(from + stride, bounds.size());
    return std::upper_bound(bounds.begin() + from + 1, end, row) - bounds.begin() - 1;
  }
  Row input_row(Row row) const {
    return row == kNoRow ? row : order ? Row{order[row]} : first_input_row + row;
  }

  // Throws, unless errors are skipped.
  void raise(const std::string& reason, Row row) const {
    if (!skipped) throw DataError(reason, input_row(row));
    skipped->add(input_row(row), reason);
  }

  void check_reorderable() const {
    if (rows <= std::numeric_limits<RowIndex>::max()) return;
    throw DataError(
        "a table of over 4,294,967,295 rows must come sorted by PARTITION BY and ORDER BY; sort "
        "it, or run it on Spark",
        kNoRow);
  }
};

}  // namespace spectre
