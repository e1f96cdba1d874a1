// Where the rows of an input go, and how their values get there.
//
// With few keys, each value is written straight to its place. With many, each such write would miss
// the cache. So the values are *staged*: every slice of the input is first sorted by bucket, and
// then every bucket, whose places are adjacent, collects its fragments. Both steps work within the
// cache.
#pragma once

#include <cstring>
#include <span>

#include "support/buffer.hpp"
#include "support/prefetch.hpp"
#include "threads/team.hpp"

namespace spectre {

struct Staging {
  static constexpr int64_t kSliceRows = 1 << 15;

  size_t slices() const { return starts.size() / (buckets + 1); }
  // Positions among the staged rows.
  Extent slice(size_t number) const {
    return {starts[number * (buckets + 1)], starts[number * (buckets + 1) + buckets]};
  }
  Extent fragment(size_t slice, size_t bucket) const {
    const RowIndex* start = &starts[slice * (buckets + 1) + bucket];
    return {start[0], start[1]};
  }

  // Calls `visit(slice, positions)`, and meanwhile fetches the next fragment of each array.
  template <class Visit, class... T>
  void for_each_fragment(size_t bucket, Visit visit, const T*... arrays) const {
    for (size_t slice = 0, count = slices(); slice < count; ++slice) {
      if (slice + 1 < count) (fetch(arrays, fragment(slice + 1, bucket)), ...);
      visit(slice, fragment(slice, bucket));
    }
  }

  size_t buckets = 0;            // None if rows are not staged.
  std::vector<RowIndex> starts;  // By slice: of each fragment, and the end of the last.
  Buffer<uint16_t> sources;      // By position: the row within its slice.

 private:
  template <class T>
  static void fetch(const T* array, Extent positions) {
    constexpr int64_t kMost = 2048 / sizeof(T);
    prefetch_range(array + positions.begin,
                   array + std::min(positions.end, positions.begin + kMost));
  }
};

struct Placement {
  explicit operator bool() const { return static_cast<bool>(places); }

  // `read(first, count, room)` gives the values of up to 64 input rows, in `room` or elsewhere.
  template <class T, class Read>
  void move(T* out, Team& team, Read read) const {
    staging.buckets > 0 ? move_staged(out, team, read) : move_directly(out, team, read);
  }

  // Each bitmap of `from` to the one of `to`, which may be the same.
  void move_bits(std::span<const Mask* const> from, std::span<Mask* const> to, Team& team) const;

  // The row at each place `p` moves on to `p + shifts[p]`, modulo 2^32.
  void adjust(const RowIndex* shifts, Team& team);

  int64_t input_rows = 0;
  int64_t rows = 0;         // Fewer if some are left out, which only staging can do.
  Buffer<RowIndex> places;  // By staged position, or else by input row.
  Staging staging;

 private:
  template <class T, class Read>
  void move_directly(T* out, Team& team, Read read) const {
    const std::vector<Extent> shares = team.shares_of(input_rows);
    team.for_each(shares.size(), [&](size_t share, int) {
      alignas(64) T room[kLanes]{};
      team.for_each_block(shares[share], [&, out](Row first, int count) {
        const RowIndex* own = &places[first];
        for (int i = 0; i < count; ++i) __builtin_prefetch(out + own[i], 1);
        const T* values = read(first, count, room);
        for (int i = 0; i < count; ++i) std::memcpy(out + own[i], values + i, sizeof(T));
      });
    });
  }

  template <class T, class Read>
  void move_staged(T* out, Team& team, Read read) const {
    const auto staged = Buffer<T>::unfilled(rows);
    std::vector<Buffer<T>> rooms(team.size());
    team.for_each(staging.slices(), [&](size_t slice, int worker) {
      if (!rooms[worker]) rooms[worker] = Buffer<T>(Staging::kSliceRows);
      T *const room = rooms[worker].data(), *const to = staged.data();
      const Row begin = static_cast<Row>(slice) * Staging::kSliceRows;
      const Extent own{begin, std::min(input_rows, begin + Staging::kSliceRows)};
      team.for_each_block(own, [&](Row first, int count) {
        T* const block = room + (first - begin);
        const T* values = read(first, count, block);
        if (values != block) std::memcpy(block, values, count * sizeof(T));
      });
      const uint16_t* sources = staging.sources.data();
      const Extent positions = staging.slice(slice);
      for (Row at = positions.begin; at < positions.end; ++at) to[at] = room[sources[at]];
    });
    team.for_each(staging.buckets, [&](size_t bucket, int) {
      const auto scatter = [out, from = staged.data(), to = places.data()](size_t, Extent own) {
        for (Row at = own.begin; at < own.end; ++at) out[to[at]] = from[at];
      };
      staging.for_each_fragment(bucket, scatter, staged.data(), places.data());
    });
  }
};

}  // namespace spectre
