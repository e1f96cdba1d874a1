// Puts each partition in order. Ties keep their input order.
//
// One vectorised pass recognises input that is in order, which is then neither sorted nor copied.
// Otherwise only the partitions that are out of order are sorted.
#pragma once

#include <span>

#include "columns/kernels.hpp"
#include "columns/table.hpp"
#include "threads/team.hpp"

namespace spectre {

struct SortKey {
  int column;
  bool descending;
  bool nulls_first;
};

// Sets or refines `table.order` and `table.placement`, after `group_rows`. The columns stay in
// input order.
void sort_rows(Table& table, std::span<const SortKey> keys, const Kernels& kernels, Team& team);

}  // namespace spectre
