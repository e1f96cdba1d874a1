#include "input/order/grouping.hpp"

#include <utility>

#include "input/order/buckets.hpp"
#include "input/order/numbering.hpp"
#include "input/order/order_key.hpp"

namespace spectre {
namespace {

// Each row's place overwrites its group.
void place_rows(Table& table, Groups groups, Team& team) {
  table.check_reorderable();
  const std::vector<Extent> shares = team.shares_of(table.rows);
  std::vector<Buffer<RowIndex>> next(shares.size());
  team.for_each(shares.size(), [&](size_t share, int) {
    RowIndex* counts = (next[share] = Buffer<RowIndex>(groups.count)).data();
    for (Row row = shares[share].begin; row < shares[share].end; ++row)
      ++counts[groups.of_row[row]];
  });
  RowIndex place = 0;
  table.bounds.reserve(groups.count + 1);
  for (uint32_t group = 0; group < groups.count; ++group) {
    table.bounds.push_back(place);
    for (Buffer<RowIndex>& counts : next) place += std::exchange(counts[group], place);
  }
  table.order = Buffer<RowIndex>::unfilled(table.rows);
  table.placement = {table.rows, table.rows, std::move(groups.of_row), {}};
  team.for_each(shares.size(), [&](size_t share, int) {
    RowIndex *free = next[share].data(), *order = table.order.data(),
             *places = table.placement.places.data();
    team.for_each_block(shares[share], [&](Row first, int count) {
      for (Row row = first; row < first + count; ++row) {
        places[row] = free[places[row]]++;
        __builtin_prefetch(&order[places[row]], 1);
      }
      for (Row row = first; row < first + count; ++row)
        order[places[row]] = static_cast<RowIndex>(row);
    });
  });
}

// Keys that ascend need no numbering. Returns whether they do.
bool bound_ascending_keys(Table& table, const Column& column, Team& team) {
  const OrderKey order_key(column, select_kernels(false));
  const std::vector<Extent> shares = team.shares_of(table.rows);
  std::vector<std::vector<Row>> bounds(shares.size());
  std::atomic<bool> ascends = true;
  team.for_each(shares.size(), [&](size_t share, int) {
    int64_t keys[kLanes], last;
    order_key.read(std::max<Row>(shares[share].begin - 1, 0), 1, &last);
    if (!order_key.is_exact(last)) ascends = false;
    team.for_each_block(shares[share], [&](Row first, int count) {
      if (!ascends) return;
      order_key.read(first, count, keys);
      for (int i = 0; i < count; ++i) {
        if (keys[i] == last) continue;
        if (keys[i] < last || !order_key.is_exact(keys[i])) return ascends.store(false);
        bounds[share].push_back(first + i);
        last = keys[i];
      }
    });
  });
  if (!ascends) return false;
  table.bounds.push_back(0);
  for (const std::vector<Row>& more : bounds) {
    table.bounds.insert(table.bounds.end(), more.begin(), more.end());
  }
  return true;
}

void bound_groups(Table& table, Groups groups, Team& team) {
  if (!std::is_sorted(groups.of_row.data(), groups.of_row.data() + table.rows)) {
    return place_rows(table, std::move(groups), team);
  }
  for (Row row = 0; row < table.rows; ++row) {
    if (groups.of_row[row] == table.bounds.size()) table.bounds.push_back(row);
  }
}

void group_large_input(Table& table, std::span<const int> key_columns, Bucketing bucketing,
                       Team& team) {
  const int64_t kept = bucketing.usable ? count_bits(bucketing.usable, table.rows) : table.rows;
  const bool pays_anyway = bucketing.least_rows == 0 || kept < table.rows / 2;
  with_keys(table, key_columns, team, [&](const KeyReader& keys) {
    pays_anyway || are_keys_scattered(keys) ? group_in_buckets(table, keys, bucketing.usable, team)
                                            : bound_groups(table, number_rows(keys, team), team);
  });
}

}  // namespace

void group_rows(Table& table, std::span<const int> key_columns, Team& team, Bucketing bucketing) {
  if (table.rows > 0 && key_columns.empty()) table.bounds.push_back(0);
  if (table.rows > 0 && !key_columns.empty()) {
    const Column& first = table.columns[key_columns[0]];
    if (key_columns.size() > 1 || !bound_ascending_keys(table, first, team)) {
      table.rows >= bucketing.least_rows
          ? group_large_input(table, key_columns, bucketing, team)
          : bound_groups(table, number_rows_by_key(table, key_columns, team), team);
    }
  }
  table.bounds.push_back(table.rows);
}

}  // namespace spectre
