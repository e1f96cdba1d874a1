#include "input/order/sorting.hpp"

#include <numeric>

#include "input/order/order_key.hpp"
#include "input/order/radix.hpp"

namespace spectre {
namespace {

// Finds the rows that belong before their predecessors.
class DescentFinder {
 public:
  DescentFinder(std::span<const OrderKey> keys, const Kernels& kernels)
      : keys_(keys),
        equal_(kernels.compare_integers[static_cast<int>(Comparison::Equal)]),
        less_(kernels.compare_integers[static_cast<int>(Comparison::Less)]),
        decoded_(keys.size()) {}

  Mask in_block(Row first, int count) {
    Mask descents = 0;
    Mask tied = first_lanes(count) & ~Mask{first == 0};
    for (size_t i = 0; i < keys_.size() && tied != 0; ++i) {
      const OrderKey& key = keys_[i];
      key.fetch_ahead(first);
      const int64_t *previous = read(i, first, count), *current = previous + 1;
      const bool ties_matter = i + 1 < keys_.size() || !key.is_always_exact();
      const Mask equal = ties_matter ? equal_(current, previous) : 0;
      if ((tied & ~equal) != 0) descents |= tied & less_(current, previous);
      tied &= equal;
      if (key.is_always_exact()) continue;
      for_each_lane(tied, [&](int lane) {
        if (key.is_exact(current[lane])) return;
        const int order = key.compare_rows(first + lane, first + lane - 1);
        if (order != 0) tied &= ~bit_of(lane);
        if (order < 0) descents |= bit_of(lane);
      });
    }
    return descents;
  }

 private:
  struct Decoded {
    int64_t keys[kLanes + 1] = {};
    Row end = kNoRow;
  };

  // The keys of the row before the block, and of the block.
  const int64_t* read(size_t key, Row first, int count) {
    if (const int64_t* keys = keys_[key].in_place(first - 1, kLanes + 1)) return keys;
    Decoded& decoded = decoded_[key];
    decoded.keys[0] = decoded.keys[kLanes];
    if (decoded.end != first) keys_[key].read(first - 1, 1, decoded.keys);
    keys_[key].read(first, count, decoded.keys + 1);
    decoded.end = first + count;
    return decoded.keys;
  }

  std::span<const OrderKey> keys_;
  Mask (*equal_)(const int64_t*, const int64_t*);
  Mask (*less_)(const int64_t*, const int64_t*);
  std::vector<Decoded> decoded_;
};

// Stops early if `any_will_do`.
Bitmap find_descents(std::span<const OrderKey> keys, int64_t rows, bool any_will_do,
                     const Kernels& kernels, Team& team) {
  Bitmap descents(rows);
  std::atomic<bool> found = false;
  team.for_each_slice(rows, [&](Extent slice, int) {
    DescentFinder finder(keys, kernels);
    for (Row row = slice.begin; row < slice.end && !(any_will_do && found); row += kLanes) {
      const int count = static_cast<int>(std::min<int64_t>(kLanes, slice.end - row));
      if (const Mask bits = finder.in_block(row, count)) {
        descents[word_of(row)] = bits;
        if (any_will_do) found = true;
      }
    }
  });
  return descents;
}

// Sorts on the keys of the rows at their places, and notes how far each row moves.
class Sorter {
 public:
  Sorter(std::span<const OrderKey> keys, Table& table, Team& team)
      : keys_(keys), table_(table), team_(team), shifts_(table.rows) {
    for (const OrderKey& key : keys) {
      int64_t* values = key_values_.emplace_back(Buffer<int64_t>::unfilled(table.rows)).data();
      table.placement.move(values, team, [&](Row first, int count, int64_t* room) {
        key.read(first, count, room);
        return room;
      });
    }
  }

  void sort() {
    std::vector<std::vector<Extent>> long_ones(team_.size());
    std::vector<Buffer<Entry>> rooms(team_.size());
    team_.for_each_slice(table_.rows, [&](Extent slice, int worker) {
      const auto first = std::ranges::lower_bound(table_.bounds, slice.begin);
      for (auto bound = first; *bound < slice.end; ++bound) {
        const Extent rows{bound[0], bound[1]};
        if (is_in_order(rows)) continue;
        if (rows.size() > kPiece) {
          long_ones[worker].push_back(rows);
          continue;
        }
        if (!rooms[worker]) rooms[worker] = Buffer<Entry>(2 * std::min(kPiece, table_.rows));
        sort_short(rows, rooms[worker].data());
      }
    });
    std::vector<Extent> all;
    for (const std::vector<Extent>& own : long_ones) all.insert(all.end(), own.begin(), own.end());
    if (!all.empty()) sort_long(all);
    if (has_moved_ || !all.empty()) table_.placement.adjust(shifts_.data(), team_);
  }

 private:
  using Entry = KeyedRow;
  static constexpr int64_t kPiece = 1 << 17;

  Entry entry_of(Row row) const { return {key_values_[0][row], row}; }

  bool is_in_order(Extent rows) const {
    for (Row row = rows.begin + 1; row < rows.end; ++row) {
      if (is_before(entry_of(row), entry_of(row - 1))) return false;
    }
    return true;
  }

  void sort_entries(std::span<Entry> entries, Entry* scratch) const {
    radix_sort(entries, scratch,
               [this](const Entry& a, const Entry& b) { return is_before(a, b); });
  }

  // The sorted entries of these rows take effect in two steps, since the second changes the order
  // that the first reads.
  void note_moves(Extent rows, Entry* entries) {
    for (Row row = rows.begin; row < rows.end; ++row, ++entries) {
      shifts_[entries->row] = static_cast<RowIndex>(row - entries->row);
      entries->row = table_.order[entries->row];
    }
  }

  void write_order(Extent rows, const Entry* entries) {
    for (Row row = rows.begin; row < rows.end; ++row) table_.order[row] = (entries++)->row;
  }

  void sort_short(Extent rows, Entry* room) {
    for (Row row = rows.begin; row < rows.end; ++row) room[row - rows.begin] = entry_of(row);
    sort_entries({room, room + rows.size()}, room + rows.size());
    note_moves(rows, room);
    write_order(rows, room);
    if (!has_moved_.load(std::memory_order_relaxed)) has_moved_ = true;
  }

  // A long partition is split by its leading key, so that it uses every worker too. Long runs of
  // one key are sorted in pieces, and merged in rounds.
  void sort_long(const std::vector<Extent>& partitions) {
    entries_ = Buffer<Entry>(table_.rows);
    for_each_piece(partitions, kPiece, [&](Extent piece, int) {
      for (Row row = piece.begin; row < piece.end; ++row) entries_[row] = entry_of(row);
    });
    std::vector<Extent> unmerged = split(partitions);
    std::vector<Buffer<Entry>> scratches(team_.size());
    for_each_piece(unmerged, kPiece, [&](Extent piece, int worker) {
      if (!scratches[worker]) scratches[worker] = Buffer<Entry>(kPiece);
      sort_entries(entries_of(piece), scratches[worker].data());
    });
    for (int64_t sorted = kPiece; !unmerged.empty(); sorted *= 2) {
      std::erase_if(unmerged, [&](Extent partition) { return partition.size() <= sorted; });
      for_each_piece(unmerged, 2 * sorted, [&](Extent piece, int) {
        int64_t comparisons = 0;
        std::inplace_merge(&entries_[piece.begin],
                           &entries_[std::min(piece.end, piece.begin + sorted)],
                           &entries_[piece.end], [&](const Entry& a, const Entry& b) {
                             if (++comparisons % kPiece == 0) team_.interrupt().check();
                             return is_before(a, b);
                           });
      });
    }
    for_each_piece(partitions, kPiece,
                   [&](Extent piece, int) { note_moves(piece, &entries_[piece.begin]); });
    for_each_piece(partitions, kPiece,
                   [&](Extent piece, int) { write_order(piece, &entries_[piece.begin]); });
  }

  std::span<Entry> entries_of(Extent rows) const {
    return {&entries_[rows.begin], &entries_[rows.end]};
  }

  // Into stretches that can each be sorted alone: short ones, and those of one leading key.
  std::vector<Extent> split(std::vector<Extent> pending) {
    constexpr int kBits = 8;
    std::vector<Extent> done;
    while (!pending.empty()) {
      std::vector<Extent> long_ones;
      for (const Extent rows : pending) (rows.size() > kPiece ? long_ones : done).push_back(rows);
      std::vector<std::vector<size_t>> ends(long_ones.size());
      team_.for_each(long_ones.size(), [&](size_t i, int) {
        ends[i] = distribute(entries_of(long_ones[i]), Buffer<Entry>(long_ones[i].size()).data(),
                             kBits, [&] { team_.interrupt().check(); });
      });
      pending.clear();
      for (size_t i = 0; i < long_ones.size(); ++i) {
        if (ends[i].empty()) done.push_back(long_ones[i]);
        Row begin = long_ones[i].begin;
        for (const size_t end : ends[i]) {
          begin = pending.emplace_back(Extent{begin, long_ones[i].begin + Row(end)}).end;
        }
      }
    }
    return done;
  }

  bool is_before(const Entry& a, const Entry& b) const {
    if (a.key != b.key) return a.key < b.key;
    for (size_t i = 0; i < keys_.size(); ++i) {
      const int64_t left = i == 0 ? a.key : key_values_[i][a.row];
      const int64_t right = i == 0 ? b.key : key_values_[i][b.row];
      if (left != right) return left < right;
      if (keys_[i].is_exact(left)) continue;
      if (const int order = keys_[i].compare_rows(table_.order[a.row], table_.order[b.row]))
        return order < 0;
    }
    return a.row < b.row;
  }

  template <class Work>
  void for_each_piece(const std::vector<Extent>& partitions, int64_t size, Work work) {
    std::vector<Extent> pieces;
    std::vector<size_t> task_starts;
    int64_t task_rows = size;
    for (const Extent partition : partitions) {
      for (Row row = partition.begin; row < partition.end; row += size) {
        if (task_rows >= size / 2) {
          task_starts.push_back(pieces.size());
          task_rows = 0;
        }
        task_rows += pieces.emplace_back(Extent{row, std::min(partition.end, row + size)}).size();
      }
    }
    task_starts.push_back(pieces.size());
    team_.for_each(task_starts.size() - 1, [&](size_t task, int worker) {
      for (size_t i = task_starts[task]; i < task_starts[task + 1]; ++i) work(pieces[i], worker);
    });
  }

  std::span<const OrderKey> keys_;
  Table& table_;
  Team& team_;
  std::vector<Buffer<int64_t>> key_values_;
  Buffer<RowIndex> shifts_;
  std::atomic<bool> has_moved_ = false;
  Buffer<Entry> entries_;  // Only those of long partitions are touched.
};

}  // namespace

void sort_rows(Table& table, std::span<const SortKey> keys, const Kernels& kernels, Team& team) {
  if (keys.empty()) return;
  std::vector<OrderKey> order_keys;
  for (const SortKey& key : keys) {
    order_keys.emplace_back(table.columns[key.column], kernels, key.descending, key.nulls_first);
  }
  const bool interleaved = static_cast<bool>(table.order);
  const int64_t rows = interleaved ? table.placement.input_rows : table.rows;
  const Bitmap descents = find_descents(order_keys, rows, interleaved, kernels, team);
  if (descents.find(0, rows) == rows) return;
  if (!interleaved) {
    for (const Row first : std::span(table.bounds).first(table.partitions()))
      descents[word_of(first)] &= ~bit_of(first);
    if (descents.find(0, rows) == rows) return;
    table.check_reorderable();
    table.order = Buffer<RowIndex>::unfilled(rows);
    table.placement = {rows, rows, Buffer<RowIndex>::unfilled(rows), {}};
    std::iota(table.order.data(), table.order.data() + rows, RowIndex{0});
    std::copy_n(table.order.data(), rows, table.placement.places.data());
  }
  Sorter(order_keys, table, team).sort();
}

}  // namespace spectre
