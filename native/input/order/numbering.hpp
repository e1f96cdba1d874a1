// Gives each row the number of its key. Keys are numbered in the order of their first rows.
//
// The rows are taken in rounds. All workers look a round's keys up in one table, which none of them
// changes, and then one adds those that were new. So the table is there once, and needs no lock.
#pragma once

#include "input/order/keys.hpp"

namespace spectre {

struct Groups {
  Buffer<uint32_t> of_row;
  uint32_t count = 0;
};

Groups number_rows(const KeyReader& keys, Team& team);
Groups number_texts(const Column& column, Team& team);
Groups number_rows_by_key(const Table& table, std::span<const int> key_columns, Team& team);

}  // namespace spectre
