#include "order/grouping.hpp"

#include <array>
#include <utility>

#include "order/order_key.hpp"
#include "support/interner.hpp"

namespace spectre {
namespace {

struct Groups {
  Buffer<uint32_t> of_row;
  uint32_t count = 0;
};

// One share of the rows for each worker that is worth waking.
std::vector<Extent> shares_of(int64_t rows, const Team& team) {
  const int64_t count = std::clamp<int64_t>(rows >> 16, 1, team.size());
  std::vector<Extent> shares;
  for (int64_t i = 0; i < count; ++i) shares.push_back({rows * i / count, rows * (i + 1) / count});
  return shares;
}

template <class Visit>
void for_each_block(Extent share, Team& team, Visit visit) {
  for (Row row = share.begin; row < share.end; row += kLanes) {
    if (word_of(row) % 4096 == 0) team.interrupt().check();
    visit(row, static_cast<int>(std::min<int64_t>(kLanes, share.end - row)));
  }
}

// `read(row, count, keys)` gives the keys of a block.
template <class Key, class Read>
Groups number_keys(int64_t rows, Team& team, Read read) {
  const std::vector<Extent> shares = shares_of(rows, team);
  Groups groups{Buffer<uint32_t>(rows)};
  std::vector<Interner<Key>> seen(shares.size());
  team.for_each(shares.size(), [&](size_t share, int) {
    Interner<Key> own;
    own.spread_over(1024);
    for_each_block(shares[share], team, [&](Row row, int count) {
      Key keys[kLanes];
      read(row, count, keys);
      for (int i = 0; i < count; ++i) {
        const bool repeated = i > 0 && keys[i] == keys[i - 1];
        groups.of_row[row + i] = repeated ? groups.of_row[row + i - 1] : own.intern(keys[i]);
      }
    });
    seen[share] = std::move(own);
  });
  std::vector<std::vector<uint32_t>> renumbered(shares.size());
  for (size_t share = 1; share < shares.size(); ++share) {
    for (const Key& key : seen[share].keys()) {
      if (renumbered[share].size() % 65536 == 0) team.interrupt().check();
      renumbered[share].push_back(seen[0].intern(key));
    }
  }
  team.for_each(shares.size() - 1, [&](size_t index, int) {
    for (Row row = shares[index + 1].begin; row < shares[index + 1].end; ++row) {
      groups.of_row[row] = renumbered[index + 1][groups.of_row[row]];
    }
  });
  groups.count = seen[0].size();
  return groups;
}

struct NeedsFullKeys {};

Groups number_by_order_keys(const Column& column, Team& team) {
  const OrderKey order_key(column);
  return number_keys<uint64_t>(column.size(), team, [&](Row row, int count, uint64_t* keys) {
    auto* signed_keys = reinterpret_cast<int64_t*>(keys);
    const Mask nulls = order_key.read(row, count, signed_keys);
    if (order_key.is_always_exact()) return;
    for_each_lane(first_lanes(count) & ~nulls, [&](int lane) {
      if (!order_key.is_exact(signed_keys[lane])) throw NeedsFullKeys();
    });
  });
}

Groups combine(const Groups& left, const Groups& right, int64_t rows, Team& team) {
  return number_keys<uint64_t>(rows, team, [&](Row row, int count, uint64_t* keys) {
    for (int i = 0; i < count; ++i) {
      keys[i] = uint64_t{left.of_row[row + i]} << 32 | right.of_row[row + i];
    }
  });
}

Groups number_by_texts(const Column& column, Team& team) {
  Interner<std::string_view> entries;
  const auto map =
      column.map_dictionaries([&](std::string_view text) { return entries.intern(text); });
  const auto read_numbers = [&](Row row, int count, uint64_t* keys) {
    for_each_lane(column.read_mapped(*map, row, count, keys), [&](int lane) { keys[lane] = kAll; });
  };
  if (map) return number_keys<uint64_t>(column.size(), team, read_numbers);

  // A NULL reads as the empty text, and is told from it afterwards.
  const auto read_texts = [&](Row row, int count, std::string_view* keys) {
    const Block block = column.read(row, count, keys);
    const auto* texts = static_cast<const std::string_view*>(block.values);
    for (int i = 0; i < count; ++i) keys[i] = block.nulls >> i & 1 ? std::string_view() : texts[i];
  };
  Groups groups = number_keys<std::string_view>(column.size(), team, read_texts);
  if (!column.may_have_nulls()) return groups;
  return number_keys<uint64_t>(column.size(), team, [&](Row row, int count, uint64_t* keys) {
    const Mask nulls = column.read_short_keys(row, count, keys);
    for (int i = 0; i < count; ++i) keys[i] = nulls >> i & 1 ? kAll : groups.of_row[row + i];
  });
}

Groups number_by_wide_values(const Column& column, Team& team) {
  using Key = std::array<int64_t, 3>;
  return number_keys<Key>(column.size(), team, [&](Row row, int count, Key* keys) {
    for (int i = 0; i < count; ++i) {
      const Value value = column.at(row + i);
      const Wide wide = value.null() ? 0 : value.kind == Kind::Int ? value.integer : value.wide;
      keys[i] = {value.null(), static_cast<int64_t>(wide), static_cast<int64_t>(wide >> 64)};
    }
  });
}

Groups number_column(const Column& column, Team& team) {
  try {
    return number_by_order_keys(column, team);
  } catch (const NeedsFullKeys&) {
    return column.kind() == Kind::Text ? number_by_texts(column, team)
                                       : number_by_wide_values(column, team);
  }
}

void place_rows(Table& table, const Groups& groups, Team& team) {
  const std::vector<Extent> shares = shares_of(table.rows, team);
  std::vector<std::vector<Row>> next(shares.size(), std::vector<Row>(groups.count));
  team.for_each(shares.size(), [&](size_t share, int) {
    for (Row row = shares[share].begin; row < shares[share].end; ++row) {
      ++next[share][groups.of_row[row]];
    }
  });
  Row place = 0;
  for (uint32_t group = 0; group < groups.count; ++group) {
    table.bounds.push_back(place);
    for (std::vector<Row>& counts : next) place += std::exchange(counts[group], place);
  }
  table.order = Buffer<Row>(table.rows);
  team.for_each(shares.size(), [&](size_t share, int) {
    for_each_block(shares[share], team, [&](Row first, int count) {
      for (Row row = first; row < first + count; ++row) {
        table.order[next[share][groups.of_row[row]]++] = row;
      }
    });
  });
}

}  // namespace

void group_rows(Table& table, std::span<const int> key_columns, Team& team) {
  if (table.rows > 0 && key_columns.empty()) table.bounds.push_back(0);
  if (table.rows > 0 && !key_columns.empty()) {
    Groups groups = number_column(table.columns[key_columns[0]], team);
    for (const int column : key_columns.subspan(1)) {
      groups = combine(groups, number_column(table.columns[column], team), table.rows, team);
    }
    if (std::is_sorted(groups.of_row.data(), groups.of_row.data() + table.rows)) {
      for (Row row = 0; row < table.rows; ++row) {
        if (groups.of_row[row] == table.bounds.size()) table.bounds.push_back(row);
      }
    } else {
      place_rows(table, groups, team);
    }
  }
  table.bounds.push_back(table.rows);
}

}  // namespace spectre
