// Rows are handled 64 at a time: a word is an aligned block of rows, a mask picks some of them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "support/kind.hpp"

namespace spectre {

using Mask = uint64_t;
using Word = int64_t;

inline constexpr int kLanes = 64;
inline constexpr Mask kAll = ~Mask{0};
inline constexpr Row kEndless = std::numeric_limits<Row>::max();

// The rows from `begin` up to, but without, `end`.
struct Extent {
  Row begin = 0;
  Row end = 0;

  int64_t size() const { return end - begin; }
  bool contains(Row row) const { return begin <= row && row < end; }
};

struct RowMask {
  Word word;
  Mask bits;
};

constexpr Word word_of(Row row) { return row >> 6; }
constexpr Row first_row(Word word) { return word * kLanes; }
constexpr Word words_for(int64_t rows) { return word_of(rows + kLanes - 1); }
constexpr Mask bit_of(Row row) { return Mask{1} << (row & 63); }
constexpr Mask lowest_bit(Mask bits) { return bits & -bits; }
constexpr Row lowest_row(Word word, Mask bits) { return first_row(word) + std::countr_zero(bits); }
constexpr Row highest_row(Word word, Mask bits) {
  return first_row(word) + 63 - std::countl_zero(bits);
}

// The first `count` lanes, for any count.
constexpr Mask first_lanes(int64_t count) {
  return count >= kLanes ? kAll : count <= 0 ? 0 : (Mask{1} << count) - 1;
}

constexpr Mask lanes_within(Word word, Row begin, Row end) {
  return first_lanes(end - first_row(word)) & ~first_lanes(begin - first_row(word));
}

// The lanes before the lowest one of `stops`; all of them if there is none.
constexpr Mask lanes_before(Mask stops) { return lowest_bit(stops) - 1; }

constexpr Mask lanes_through(Mask stops) { return stops ^ (stops - 1); }

// `bits` without its lowest `count` set bits.
constexpr Mask drop_lowest(Mask bits, int64_t count) {
  for (; count > 0; --count) bits &= bits - 1;
  return bits;
}

constexpr Mask keep_lowest(Mask bits, int64_t count) {
  return std::popcount(bits) <= count ? bits : bits ^ drop_lowest(bits, count);
}

template <class Visit>
void for_each_lane(Mask bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

constexpr Row saturating_add(Row row, int64_t count) {
  return count > kEndless - row ? kEndless : row + count;
}

}  // namespace spectre
