// The rows that a match, whole or partial, has bound.
#pragma once

#include <span>
#include <vector>

#include "support/bits.hpp"

namespace spectre {

struct Label {
  int variable : 31;
  bool excluded : 1;

  bool operator==(const Label&) const = default;
};

// Rows of one word with one label. The spans of a match are in row order and never interleave.
struct Span {
  Span() = default;
  Span(Word at, Mask rows, Label as) : bits(rows), word(static_cast<int32_t>(at)), label(as) {}

  // Matches are most of a run's fresh memory, so this is two words. No table has 2^37 rows.
  Mask bits;
  int32_t word;
  Label label;

  Row first() const { return lowest_row(word, bits); }
  Row last() const { return highest_row(word, bits); }
};

inline int64_t count_rows(std::span<const Span> spans) {
  int64_t rows = 0;
  for (const Span& span : spans) rows += std::popcount(span.bits);
  return rows;
}

// A stack of rows: only its last span ever changes.
class Path {
 public:
  std::span<const Span> spans() const { return spans_; }
  bool empty() const { return spans_.empty(); }

  void push(Word word, Mask bits, Label label) {
    if (!empty() && spans_.back().word == word && spans_.back().label == label) {
      spans_.back().bits |= bits;
    } else {
      spans_.emplace_back(word, bits, label);
    }
  }

  void drop_after(Row row) {
    for (; !empty(); spans_.pop_back()) {
      Span& top = spans_.back();
      top.bits &= first_lanes(row + 1 - first_row(top.word));
      if (top.bits != 0) break;
    }
  }

  void clear() { spans_.clear(); }

 private:
  std::vector<Span> spans_;
};

}  // namespace spectre
