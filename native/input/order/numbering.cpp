#include "input/order/numbering.hpp"

#include "input/order/key_numbers.hpp"

namespace spectre {
namespace {

constexpr int64_t kManyKeys = 1 << 13;
constexpr int64_t kRowsPerSlice = 1 << 14, kSlicesPerWorker = 16;

// `read(row, count, keys)` gives the keys of a block.
template <class Key, class Read>
class Numbering {
 public:
  Numbering(int64_t rows, Team& team, Read read)
      : rows_(rows), team_(team), read_(read), numbers_(Buffer<uint32_t>::unfilled(rows)) {}

  Groups run() && {
    const int64_t longest = kRowsPerSlice * kSlicesPerWorker * team_.size();
    bool are_mostly_new = true;
    for (Extent round; round.end < rows_;) {
      round = {round.end,
               std::min(rows_, round.end + std::clamp(round.end, kRowsPerSlice, longest))};
      const uint32_t before = known_.size();
      are_mostly_new ? add_all(round) : add_missing(round);
      are_mostly_new = known_.size() - before > round.size() * 3 / 4;
    }
    return {std::move(numbers_), known_.size()};
  }

 private:
  struct alignas(64) Missing {
    std::vector<Key> keys;
    std::vector<Row> rows;
  };

  void add_all(Extent rows) {
    team_.for_each_block(rows, [&](Row first, int count) {
      Key keys[kLanes];
      read_(first, count, keys);
      known_.number(keys, count, &numbers_[first]);
    });
  }

  void add_missing(Extent round) {
    const size_t slices = (round.size() + kRowsPerSlice - 1) / kRowsPerSlice;
    missing_.resize(std::max(slices, missing_.size()));
    team_.for_each(slices, [&](size_t slice, int) {
      const Row begin = round.begin + static_cast<Row>(slice) * kRowsPerSlice;
      look_up({begin, std::min(round.end, begin + kRowsPerSlice)}, missing_[slice]);
    });
    for (Missing& missing : missing_) {
      team_.for_each_block({0, std::ssize(missing.keys)}, [&](Row first, int count) {
        uint32_t numbers[kLanes];
        known_.number(&missing.keys[first], count, numbers);
        for (int i = 0; i < count; ++i) numbers_[missing.rows[first + i]] = numbers[i];
      });
      missing.keys.clear();
      missing.rows.clear();
    }
  }

  void look_up(Extent rows, Missing& missing) const {
    team_.for_each_block(rows, [&](Row first, int count) {
      Key keys[kLanes];
      uint32_t* numbers = &numbers_[first];
      read_(first, count, keys);
      known_.find(keys, count, numbers);
      if (std::ranges::max(std::span(numbers, count)) != known_.kAbsent) return;
      Mask absent = 0;
      for (int i = 0; i < count; ++i) absent |= Mask{numbers[i] == known_.kAbsent} << i;
      for_each_lane(absent, [&](int lane) {
        missing.keys.push_back(keys[lane]);
        missing.rows.push_back(first + lane);
      });
    });
  }

  int64_t rows_;
  Team& team_;
  Read read_;
  Buffer<uint32_t> numbers_;
  KeyNumbers<Key> known_;
  std::vector<Missing> missing_;
};

template <class Key, class Read>
Groups number_keys(int64_t rows, Team& team, Read read) {
  return Numbering<Key, Read>(rows, team, read).run();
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

}  // namespace

// A NULL reads as the empty text.
Groups number_texts(const Column& column, Team& team) {
  using Key = std::string_view;
  return number_keys<Key>(column.size(), team, [&](Row row, int count, Key* keys) {
    const Block block = column.read(row, count, keys);
    const auto* texts = static_cast<const Key*>(block.values);
    for (int i = 0; i < count; ++i) keys[i] = block.nulls >> i & 1 ? Key() : texts[i];
  });
}

Groups number_rows(const KeyReader& keys, Team& team) {
  return keys.with_key_type(
      [&]<class Key>(Key) { return number_keys<Key>(keys.rows, team, std::cref(keys.read)); });
}

Groups number_rows_by_key(const Table& table, std::span<const int> key_columns, Team& team) {
  std::optional<Groups> groups;
  if (key_columns.size() == 1) groups = number_dense_integers(table.columns[key_columns[0]], team);
  if (!groups)
    with_keys(table, key_columns, team, [&](auto& keys) { groups = number_rows(keys, team); });
  return std::move(*groups);
}

}  // namespace spectre
