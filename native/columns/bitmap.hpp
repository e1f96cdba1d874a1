// One bit for each row.
#pragma once

#include <algorithm>

#include "support/bits.hpp"
#include "support/buffer.hpp"

namespace spectre {

// The first row in [from, to) of the set whose words `bits_of(word)` gives, or else `to`.
template <class BitsOf>
Row find_first(Row from, Row to, BitsOf bits_of) {
  if (from >= to) return to;
  Word word = word_of(from);
  Mask bits = bits_of(word) & kAll << (from & 63);
  for (const Word last = word_of(to - 1); bits == 0; bits = bits_of(word)) {
    if (++word > last) return to;
  }
  return std::min(to, lowest_row(word, bits));
}

template <class BitsOf>
int64_t count_rows(Extent rows, BitsOf bits_of) {
  int64_t count = 0;
  for (Word word = word_of(rows.begin); first_row(word) < rows.end; ++word)
    count += std::popcount(bits_of(word) & lanes_within(word, rows.begin, rows.end));
  return count;
}

inline int64_t count_bits(const Mask* words, int64_t rows) {
  int64_t count = 0;
  for (Word word = 0; word < words_for(rows); ++word) count += std::popcount(words[word]);
  return count;
}

class Bitmap {
 public:
  Bitmap() = default;
  explicit Bitmap(int64_t rows) : words_(words_for(rows)) {}

  Mask& operator[](Word word) const { return words_[word]; }
  const Mask* data() const { return words_.data(); }
  explicit operator bool() const { return static_cast<bool>(words_); }

  bool test(Row row) const { return (words_[word_of(row)] & bit_of(row)) != 0; }
  void set(Row row) { words_[word_of(row)] |= bit_of(row); }

  Row find(Row from, Row to) const {
    return find_first(from, to, [&](Word word) { return words_[word]; });
  }

 private:
  Buffer<Mask> words_;
};

}  // namespace spectre
