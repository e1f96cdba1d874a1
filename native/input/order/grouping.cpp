#include "input/order/grouping.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "input/order/key_numbers.hpp"
#include "input/order/order_key.hpp"

namespace spectre {
namespace {

constexpr int64_t kManyKeys = 1 << 13;

struct Groups {
  Buffer<uint32_t> of_row;
  uint32_t count = 0;
};

// `read(row, count, keys)` gives the keys of a block.
template <class Key, class Read>
Groups number_keys(int64_t rows, Team& team, Read read) {
  const std::vector<Extent> shares = team.shares_of(rows);
  Groups groups{Buffer<uint32_t>(rows)};
  std::vector<KeyNumbers<Key>> seen(shares.size());
  team.for_each(shares.size(), [&](size_t share, int) {
    KeyNumbers<Key> own;
    team.for_each_block(shares[share], [&](Row row, int count) {
      Key keys[kLanes];
      read(row, count, keys);
      own.number(keys, count, &groups.of_row[row]);
    });
    seen[share] = std::move(own);
  });
  std::vector<Buffer<uint32_t>> renumbered(shares.size());
  for (size_t share = 1; share < shares.size(); ++share) {
    renumbered[share] = Buffer<uint32_t>(seen[share].size());
    team.for_each_block({0, seen[share].size()}, [&](Row first, int count) {
      seen[0].number(&seen[share].keys()[first], count, &renumbered[share][first]);
    });
  }
  team.for_each_slice(shares.size() > 1 ? rows : 0, [&](Extent slice, int) {
    for (size_t share = 1; share < shares.size(); ++share) {
      const Row end = std::min(slice.end, shares[share].end);
      for (Row row = std::max(slice.begin, shares[share].begin); row < end; ++row) {
        groups.of_row[row] = renumbered[share][groups.of_row[row]];
      }
    }
  });
  groups.count = seen[0].size();
  return groups;
}

// A runtime_error, since any other exception in a worker cancels the whole call.
struct NeedsFullKeys : std::runtime_error {
  NeedsFullKeys() : std::runtime_error("a key does not fit a word") {}
};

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

// Integers that lie close together are their own slots.
std::optional<Groups> number_dense_integers(const Column& column, Team& team) {
  if (column.kind() != Kind::Int || column.may_have_nulls()) return std::nullopt;
  const auto for_each_value = [&](auto visit) {
    Scratch scratch;
    team.for_each_block({0, column.size()}, [&](Row first, int count) {
      const auto* values = static_cast<const int64_t*>(column.read(first, count, &scratch).values);
      for (int i = 0; i < count; ++i) visit(first + i, values[i]);
    });
  };
  int64_t least = std::numeric_limits<int64_t>::max(),
          greatest = std::numeric_limits<int64_t>::min();
  for_each_value([&](Row, int64_t value) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  });
  // Few keys are numbered faster by all workers.
  const Wide span = Wide{greatest} - least + 1;
  if (span < kManyKeys || span > column.size()) return std::nullopt;
  const Buffer<uint32_t> ordinals(static_cast<size_t>(span));
  Groups groups{Buffer<uint32_t>(column.size())};
  uint32_t count = 0;
  for_each_value([&](Row row, int64_t value) {
    uint32_t& ordinal = ordinals[value - least];
    const uint32_t is_new = ordinal == 0;
    count += is_new;
    groups.of_row[row] = (ordinal |= count & -is_new) - 1;
  });
  groups.count = count;
  return groups;
}

Groups number_column(const Column& column, Team& team) {
  if (std::optional<Groups> groups = number_dense_integers(column, team)) return std::move(*groups);
  try {
    return number_by_order_keys(column, team);
  } catch (const NeedsFullKeys&) {
    return column.kind() == Kind::Text ? number_by_texts(column, team)
                                       : number_by_wide_values(column, team);
  }
}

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
  table.order = Buffer<RowIndex>(table.rows);
  table.places = std::move(groups.of_row);
  team.for_each(shares.size(), [&](size_t share, int) {
    RowIndex *free = next[share].data(), *order = table.order.data(), *places = table.places.data();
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
  const OrderKey order_key(column);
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

void bound_any_keys(Table& table, std::span<const int> key_columns, Team& team) {
  Groups groups = number_column(table.columns[key_columns[0]], team);
  for (const int column : key_columns.subspan(1)) {
    groups = combine(groups, number_column(table.columns[column], team), table.rows, team);
  }
  if (!std::is_sorted(groups.of_row.data(), groups.of_row.data() + table.rows)) {
    return place_rows(table, std::move(groups), team);
  }
  for (Row row = 0; row < table.rows; ++row) {
    if (groups.of_row[row] == table.bounds.size()) table.bounds.push_back(row);
  }
}

}  // namespace

void group_rows(Table& table, std::span<const int> key_columns, Team& team) {
  if (table.rows > 0 && key_columns.empty()) table.bounds.push_back(0);
  if (table.rows > 0 && !key_columns.empty()) {
    const Column& first = table.columns[key_columns[0]];
    if (key_columns.size() > 1 || !bound_ascending_keys(table, first, team)) {
      bound_any_keys(table, key_columns, team);
    }
  }
  table.bounds.push_back(table.rows);
}

}  // namespace spectre
