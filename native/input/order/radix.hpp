// Sorting by the leading bits of 64-bit keys, which spends no branch on a comparison.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "support/bits.hpp"

namespace spectre {

struct KeyedRow {
  int64_t key;
  Row row;
};

// Moves the entries into at most 2^bits buckets of ascending keys, and keeps their order in each.
// Returns where the buckets end, or nothing if all keys are equal. `scratch` is as long as they.
template <class Poll>
std::vector<size_t> distribute(std::span<KeyedRow> entries, KeyedRow* scratch, int bits,
                               Poll poll) {
  constexpr size_t kEntriesPerPoll = 1 << 20;
  int64_t least = entries[0].key, greatest = least;
  for (const KeyedRow& entry : entries) {
    least = std::min(least, entry.key);
    greatest = std::max(greatest, entry.key);
  }
  if (least == greatest) return {};
  const auto above_least = [least](int64_t key) { return uint64_t(key) - uint64_t(least); };
  const int shift = std::max(0, static_cast<int>(std::bit_width(above_least(greatest))) - bits);
  std::vector<size_t> next((above_least(greatest) >> shift) + 1);
  for (const KeyedRow& entry : entries) ++next[above_least(entry.key) >> shift];
  size_t place = 0;
  for (size_t& count : next) place += std::exchange(count, place);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i % kEntriesPerPoll == kEntriesPerPoll - 1) poll();
    scratch[next[above_least(entries[i].key) >> shift]++] = entries[i];
  }
  std::copy_n(scratch, entries.size(), entries.begin());
  return next;
}

inline constexpr size_t kFewEntries = 24;

// Each entry's place is the number of smaller keys, after the equal ones that came before it.
inline void sort_by_rank(std::span<KeyedRow> entries, KeyedRow* scratch) {
  uint8_t taken[kFewEntries] = {};
  std::ranges::copy(entries, scratch);
  for (const KeyedRow& entry : std::span(scratch, entries.size())) {
    size_t rank = 0;
    for (const KeyedRow& other : std::span(scratch, entries.size())) rank += other.key < entry.key;
    entries[rank + taken[rank]++] = entry;
  }
}

// `is_before` is the whole order, which the keys agree with.
template <class IsBefore>
void radix_sort(std::span<KeyedRow> entries, KeyedRow* scratch, IsBefore is_before) {
  constexpr int kMostBits = 11;
  std::vector<size_t> ends;
  if (entries.size() > kFewEntries) {
    const int bits = std::min<int>(kMostBits, std::bit_width(entries.size()));
    ends = distribute(entries, scratch, bits, [] {});
  } else {
    sort_by_rank(entries, scratch);
  }
  if (ends.empty() && !std::ranges::is_sorted(entries, is_before)) {
    std::ranges::sort(entries, is_before);
  }
  size_t begin = 0;
  for (const size_t end : ends) {
    if (end - begin > 1) radix_sort(entries.subspan(begin, end - begin), scratch, is_before);
    begin = end;
  }
}

}  // namespace spectre
