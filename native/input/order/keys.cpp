#include "input/order/keys.hpp"

#include <stdexcept>

#include "input/order/numbering.hpp"
#include "input/order/order_key.hpp"
#include "support/interner.hpp"

namespace spectre {
namespace {

using Use = std::function<void(const KeyReader&)>;

// A runtime_error, since any other exception in a worker cancels the whole call.
struct NeedsWiderKeys : std::runtime_error {
  NeedsWiderKeys() : std::runtime_error("a key does not fit its words") {}
};

// `read(first, count, keys)`. Returns whether all keys fit.
template <size_t kWords, class Read>
bool offer(int64_t rows, const Use& use, Read read) try {
  use({rows, kWords, [&](Row first, int count, void* keys) {
         read(first, count, static_cast<KeyOf<kWords>*>(keys));
       }});
  return true;
} catch (const NeedsWiderKeys&) {
  return false;
}

bool offer_order_keys(const Column& column, const Use& use) {
  const OrderKey order_key(column, select_kernels(false));
  return offer<1>(column.size(), use, [&](Row row, int count, uint64_t* keys) {
    auto* signed_keys = reinterpret_cast<int64_t*>(keys);
    const Mask nulls = order_key.read(row, count, signed_keys);
    if (order_key.is_always_exact()) return;
    for_each_lane(first_lanes(count) & ~nulls, [&](int lane) {
      if (!order_key.is_exact(signed_keys[lane])) throw NeedsWiderKeys();
    });
  });
}

bool offer_dictionary_entries(const Column& column, const Use& use) {
  Interner<std::string_view> entries;
  const auto map =
      column.map_dictionaries([&](std::string_view text) { return entries.intern(text); });
  return map && offer<1>(column.size(), use, [&](Row row, int count, uint64_t* keys) {
           for_each_lane(column.read_mapped(*map, row, count, keys),
                         [&](int lane) { keys[lane] = kAll; });
         });
}

template <size_t kWords>
bool offer_texts(const Column& column, const Use& use) {
  using Key = TextKey<kWords>;
  return offer<kWords>(column.size(), use, [&](Row row, int count, Key* keys) {
    Scratch scratch;
    const Block block = column.read(row, count, &scratch);
    const auto* texts = static_cast<const std::string_view*>(block.values);
    size_t longest = 0;
    const auto convert = [&](int lane) {
      keys[lane] = Key(texts[lane]);
      longest = std::max(longest, texts[lane].size());
    };
    if (block.nulls == 0) {
      for (int lane = 0; lane < count; ++lane) convert(lane);
    } else {
      std::fill_n(keys, count, Key::null());
      for_each_lane(first_lanes(count) & ~block.nulls, convert);
    }
    if (longest > Key::kLongest) throw NeedsWiderKeys();
  });
}

void offer_long_texts(const Column& column, Team& team, const Use& use) {
  const Groups groups = number_texts(column, team);
  offer<1>(column.size(), use, [&](Row row, int count, uint64_t* keys) {
    const Mask nulls = column.may_have_nulls() ? column.read_short_keys(row, count, keys) : 0;
    for (int i = 0; i < count; ++i) keys[i] = nulls >> i & 1 ? kAll : groups.of_row[row + i];
  });
}

void offer_wide_values(const Column& column, const Use& use) {
  offer<3>(column.size(), use, [&](Row row, int count, KeyOf<3>* keys) {
    for (int i = 0; i < count; ++i) {
      const Value value = column.at(row + i);
      const Wide wide = value.null() ? 0 : value.kind == Kind::Int ? value.integer : value.wide;
      keys[i].words = {value.null(), static_cast<uint64_t>(wide),
                       static_cast<uint64_t>(wide >> 64)};
    }
  });
}

void offer_column(const Column& column, Team& team, const Use& use) {
  if (offer_order_keys(column, use)) return;
  if (column.kind() != Kind::Text) return offer_wide_values(column, use);
  if (!offer_dictionary_entries(column, use) && !offer_texts<2>(column, use) &&
      !offer_texts<3>(column, use) && !offer_texts<5>(column, use) && !offer_texts<8>(column, use))
    offer_long_texts(column, team, use);
}

}  // namespace

void with_keys(const Table& table, std::span<const int> key_columns, Team& team, const Use& use) {
  if (key_columns.size() == 1) return offer_column(table.columns[key_columns[0]], team, use);
  const Groups left = number_rows_by_key(table, key_columns.first(key_columns.size() - 1), team);
  const Groups right = number_rows_by_key(table, key_columns.last(1), team);
  offer<1>(table.rows, use, [&](Row row, int count, uint64_t* keys) {
    for (int i = 0; i < count; ++i)
      keys[i] = uint64_t{left.of_row[row + i]} << 32 | right.of_row[row + i];
  });
}

}  // namespace spectre
