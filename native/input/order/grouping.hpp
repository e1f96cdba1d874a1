// Groups rows by their partition keys.
//
// Workers number the keys of their own shares, the numberings are merged, and a counting sort
// places the rows. Partitions come in the order of their first rows, and rows keep their order.
#pragma once

#include <span>

#include "columns/table.hpp"
#include "threads/team.hpp"

namespace spectre {

// Sets `table.bounds`, and `table.order` and `table.places` unless each partition's rows are
// adjacent.
void group_rows(Table& table, std::span<const int> key_columns, Team& team);

}  // namespace spectre
