// The rows on which conditions hold, for the start rows of one run of windows.
//
// Where a condition sees only the first row of the match, that does not depend on what is consumed.
// So the versions of those windows share one sheet, and after a rollback only bind the rows anew.
#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "support/bits.hpp"

namespace spectre {

struct Condition;

class HitSheet {
 public:
  // A mask for each of some consecutive words. Rows that were committed by then may be left out.
  struct Line {
    const Condition* condition;
    Row start;
    Extent words;
    size_t offset;
  };

  // Null if there is none. It stays valid until a line is begun.
  Line* find(const Condition* condition, Row start) {
    const auto is_it = [&](size_t at) {
      return at < lines_.size() && lines_[at].start == start && lines_[at].condition == condition;
    };
    if (is_it(last_) || is_it(++last_)) return &lines_[last_];
    last_ = std::ranges::lower_bound(lines_, start, {}, &Line::start) - lines_.begin();
    while (last_ < lines_.size() && lines_[last_].start == start && !is_it(last_)) ++last_;
    return is_it(last_) ? &lines_[last_] : nullptr;
  }

  // As `find`, but it begins one where it can: starts are added in ascending order.
  Line* line_of(const Condition* condition, Row start, Word from) {
    Line* known = find(condition, start);
    if (known || last_ < lines_.size() || is_closed_ || lines_.size() >= kMostWords / 4)
      return known;
    return &lines_.emplace_back(Line{condition, start, {from, from}, used_});
  }

  const Mask* masks_of(const Line& line) const { return masks_.data() + line.offset; }

  // Room for the line's words from its end on, up to `end` at most. Only the last line can grow.
  std::span<Mask> room_after(const Line& line, Word end) {
    if (is_closed_ || line.offset + line.words.size() != used_) return {};
    const size_t words = std::min<size_t>(end - line.words.end, kMostWords - used_);
    if (masks_.size() < used_ + words) masks_.resize(2 * (used_ + words));
    return {masks_.data() + used_, words};
  }

  void extend(Line& line, size_t words) {
    line.words.end += words;
    used_ += words;
  }

  bool empty() const { return used_ == 0; }

  void clear() {
    lines_.clear();
    used_ = 0;
    is_closed_ = false;
  }

  // Nothing more is worth keeping.
  void close() { is_closed_ = true; }

  // Whoever works with the sheet holds this. A sibling that finds it taken does without.
  std::mutex mutex;

 private:
  static constexpr size_t kMostWords = 1 << 14;

  std::vector<Line> lines_;
  std::vector<Mask> masks_;
  size_t used_ = 0;
  size_t last_ = 0;  // The line that was asked for last.
  bool is_closed_ = false;
};

}  // namespace spectre
