#include "columns/placement.hpp"

namespace spectre {
namespace {

constexpr uint64_t kLowBits = 0x0101010101010101;

// Between eight bits, and the low bits of eight bytes.
uint64_t spread(uint8_t bits) {
  return ((bits * kLowBits & 0x8040201008040201) + 0x7F * kLowBits) >> 7 & kLowBits;
}
Mask collect(uint64_t bytes) { return (bytes & kLowBits) * 0x0102040810204080 >> 56; }

}  // namespace

// Up to eight bitmaps move together, as one byte for each row.
void Placement::move_bits(std::span<const Mask* const> from, std::span<Mask* const> to,
                          Team& team) const {
  for (size_t done = 0; done < from.size(); done += 8) {
    const size_t planes = std::min<size_t>(8, from.size() - done);
    const auto moved = Buffer<uint8_t>::unfilled(first_row(words_for(rows)));
    std::fill(&moved[rows], &moved[first_row(words_for(rows))], 0);
    move(moved.data(), team, [&](Row first, int, uint8_t* room) {
      uint64_t eights[8] = {};
      for (size_t plane = 0; plane < planes; ++plane) {
        const Mask bits = from[done + plane][word_of(first)];
        for (int i = 0; i < 8; ++i) eights[i] |= spread(bits >> 8 * i) << plane;
      }
      return static_cast<const uint8_t*>(std::memcpy(room, eights, sizeof eights));
    });
    team.for_each_slice(rows, [&](Extent slice, int) {
      for (Row first = slice.begin; first < slice.end; first += kLanes) {
        uint64_t eights[8];
        std::memcpy(eights, &moved[first], sizeof eights);
        for (size_t plane = 0; plane < planes; ++plane) {
          Mask bits = 0;
          for (int i = 0; i < 8; ++i) bits |= collect(eights[i] >> plane) << 8 * i;
          to[done + plane][word_of(first)] = bits;
        }
      }
    });
  }
}

void Placement::adjust(const RowIndex* shifts, Team& team) {
  const auto shift = [shifts, own = places.data()](size_t, Extent positions) {
    for (Row at = positions.begin; at < positions.end; ++at) own[at] += shifts[own[at]];
  };
  if (staging.buckets == 0)
    return team.for_each_slice(rows, [&](Extent slice, int) { shift(0, slice); });
  team.for_each(staging.buckets, [&](size_t bucket, int) {
    staging.for_each_fragment(bucket, shift, places.data());
  });
}

}  // namespace spectre
