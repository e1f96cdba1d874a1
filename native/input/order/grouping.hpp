// Groups rows by their partition keys.
//
// The keys are numbered, and a counting sort places the rows. Partitions come in the order of their
// first rows, unless buckets are used, and rows keep their order.
#pragma once

#include <span>

#include "columns/table.hpp"
#include "threads/team.hpp"

namespace spectre {

// For a caller that takes the partitions in any order.
struct Bucketing {
  int64_t least_rows = kEndless;  // From so many on, buckets are used where they pay; at 0, always.
  const Mask* usable = nullptr;   // If given, the other rows may be left out.
};

// Sets `table.bounds`, and `table.order` and `table.placement` unless each partition's rows are
// adjacent.
void group_rows(Table& table, std::span<const int> key_columns, Team& team,
                Bucketing bucketing = {});

}  // namespace spectre
