#include "input/order/buckets.hpp"

#include <numeric>

#include "input/order/key_numbers.hpp"

namespace spectre {
namespace {

constexpr int64_t kSliceRows = Staging::kSliceRows;
constexpr int64_t kRowsPerBucket = 1 << 17;
constexpr size_t kFewestBuckets = 16, kMostBuckets = 512;

template <class Key>
class Buckets {
 public:
  Buckets(const KeyReader& reader, const Mask* kept, Team& team)
      : reader_(reader), kept_(kept), team_(team), staging_(placement_.staging) {}

  void group(Table& table) {
    const std::vector<RowIndex> slice_starts = count_kept();
    const int64_t rows = placement_.rows = slice_starts.back();
    placement_.input_rows = reader_.rows;
    staging_.buckets =
        std::clamp(std::bit_ceil<size_t>(rows / kRowsPerBucket), kFewestBuckets, kMostBuckets);
    staging_.starts.resize((slice_starts.size() - 1) * (staging_.buckets + 1));
    staging_.sources = Buffer<uint16_t>::unfilled(rows);
    keys_ = Buffer<Key>::unfilled(rows);
    std::vector<std::unique_ptr<Slice>> rooms(team_.size());
    team_.for_each(staging_.slices(), [&](size_t slice, int worker) {
      if (!rooms[worker]) rooms[worker] = std::make_unique_for_overwrite<Slice>();
      stage(slice, slice_starts[slice], *rooms[worker]);
    });

    placement_.places = Buffer<RowIndex>::unfilled(rows);
    std::vector<std::vector<RowIndex>> sizes(staging_.buckets);
    std::vector<KeyNumbers<Key>> tables(team_.size());
    team_.for_each(staging_.buckets, [&](size_t bucket, int worker) {
      sizes[bucket] = number(bucket, tables[worker]);
    });
    keys_ = {};
    place(sizes, table);
    table.rows = rows;
    table.placement = std::move(placement_);
  }

 private:
  struct Slice {
    Key keys[kSliceRows];
    uint16_t rows[kSliceRows];     // Those that are kept.
    uint16_t buckets[kSliceRows];  // Theirs.
  };

  Extent rows_of(size_t slice) const {
    const Row begin = static_cast<Row>(slice) * kSliceRows;
    return {begin, std::min(reader_.rows, begin + kSliceRows)};
  }

  Mask kept_in(Row first, int count) const {
    return (kept_ ? kept_[word_of(first)] : kAll) & first_lanes(count);
  }

  // Before each slice, and in all.
  std::vector<RowIndex> count_kept() const {
    std::vector<RowIndex> before{0};
    for (size_t slice = 0; rows_of(slice).size() > 0; ++slice) {
      RowIndex& total = before.emplace_back(before.back());
      team_.for_each_block(rows_of(slice), [&](Row first, int count) {
        total += std::popcount(kept_in(first, count));
      });
    }
    return before;
  }

  void stage(size_t slice, RowIndex position, Slice& room) {
    const Extent rows = rows_of(slice);
    const size_t buckets = staging_.buckets;
    const int shift = 64 - std::countr_zero(buckets);
    RowIndex next[kMostBuckets] = {};
    size_t count = 0;
    team_.for_each_block(rows, [&](Row first, int lanes) {
      const Mask kept = kept_in(first, lanes);
      if (kept == 0) return;
      const auto offset = static_cast<int>(first - rows.begin);
      reader_.read(first, lanes, room.keys + offset);
      for_each_lane(kept, [&](int lane) {
        // Mixed once more, since a bucket's own table goes by the high bits.
        const size_t bucket = hash_key(hash_key(room.keys[offset + lane])) >> shift;
        ++next[bucket];
        room.rows[count] = offset + lane;
        room.buckets[count++] = bucket;
      });
    });
    RowIndex* starts = &staging_.starts[slice * (buckets + 1)];
    for (size_t bucket = 0; bucket < buckets; ++bucket)
      position += std::exchange(next[bucket], starts[bucket] = position);
    starts[buckets] = position;
    uint16_t* const sources = staging_.sources.data();
    for (size_t i = 0; i < count; ++i) sources[next[room.buckets[i]]++] = room.rows[i];
    Key* const keys = keys_.data();
    for (size_t at = starts[0]; at < position; ++at) keys[at] = room.keys[sources[at]];
  }

  // Leaves each row's number where its place will be. Returns how many rows each key has.
  std::vector<RowIndex> number(size_t bucket, KeyNumbers<Key>& known) {
    known.clear();
    std::vector<RowIndex> sizes;
    const auto visit = [&](size_t, Extent positions) {
      for (Row at = positions.begin; at < positions.end; at += kLanes) {
        const int count = static_cast<int>(std::min<Row>(kLanes, positions.end - at));
        RowIndex* numbers = &placement_.places[at];
        known.number(&keys_[at], count, numbers);
        if (sizes.size() < known.size()) sizes.resize(2 * known.size());
        for (int i = 0; i < count; ++i) ++sizes[numbers[i]];
      }
    };
    staging_.for_each_fragment(bucket, visit, keys_.data(), placement_.places.data());
    sizes.resize(known.size());
    return sizes;
  }

  void place(std::vector<std::vector<RowIndex>>& sizes, Table& table) {
    std::vector<size_t> keys_before{0};
    std::vector<RowIndex> rows_before{0};
    for (const std::vector<RowIndex>& own : sizes) {
      keys_before.push_back(keys_before.back() + own.size());
      rows_before.push_back(std::reduce(own.begin(), own.end(), rows_before.back()));
    }
    table.bounds.reserve(keys_before.back() + 1);
    advise_huge_pages(table.bounds.data(), keys_before.back() * sizeof(Row));
    table.bounds.resize(keys_before.back());
    table.order = Buffer<RowIndex>::unfilled(placement_.rows);
    team_.for_each(staging_.buckets, [&](size_t bucket, int) {
      std::vector<RowIndex> next = std::move(sizes[bucket]);
      std::exclusive_scan(next.begin(), next.end(), next.begin(), rows_before[bucket]);
      std::ranges::copy(next, table.bounds.begin() + keys_before[bucket]);
      RowIndex *const places = placement_.places.data(), *const order = table.order.data();
      const uint16_t* const sources = staging_.sources.data();
      const auto visit = [&, free = next.data()](size_t slice, Extent positions) {
        for (Row at = positions.begin; at < positions.end; ++at)
          order[places[at] = free[places[at]]++] = slice * kSliceRows + sources[at];
      };
      staging_.for_each_fragment(bucket, visit, places, sources);
    });
  }

  const KeyReader& reader_;
  const Mask* kept_;
  Team& team_;
  Placement placement_;
  Staging& staging_;
  Buffer<Key> keys_;  // By position.
};

}  // namespace

bool are_keys_scattered(const KeyReader& keys) {
  constexpr int64_t kSample = 1 << 15, kFewKeys = 1 << 12;
  return keys.with_key_type([&]<class Key>(Key) {
    KeyNumbers<Key> known;
    const Row end = std::min(keys.rows, keys.rows / 2 + kSample);
    for (Row row = keys.rows / 2; row + kLanes <= end && known.size() <= kFewKeys; row += kLanes) {
      Key block[kLanes];
      uint32_t numbers[kLanes];
      keys.read(row, kLanes, block);
      known.number(block, kLanes, numbers);
    }
    return known.size() > kFewKeys;
  });
}

void group_in_buckets(Table& table, const KeyReader& keys, const Mask* kept, Team& team) {
  table.check_reorderable();
  keys.with_key_type([&]<class Key>(Key) { Buckets<Key>(keys, kept, team).group(table); });
}

}  // namespace spectre
