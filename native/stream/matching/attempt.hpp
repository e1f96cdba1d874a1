// The one matcher, at work on one window of a live stream.
#pragma once

#include "stream/keys/key.hpp"
#include "window/window_matcher.hpp"

namespace spectre {

class Attempt {
 public:
  // What one is taken to weigh, beside its matches.
  static constexpr int64_t kBytes = 16 << 10;

  Attempt(const Prepared& prepared, ConsumedSet& consumed, Interrupt& interrupt)
      : prepared_(prepared),
        consumed_(consumed),
        view_(consumed, false),
        matcher_(prepared, view_, interrupt) {}

  // Forgets all that it knew of other rows.
  void reset() {
    matcher_.search().on_new_rows({}, kNoRow);
    matcher_.search().forget_failures();
  }

  void begin(Extent partition, const Window& window, int64_t matches_before, bool traces) {
    view_.restart_trace(traces);
    if (traces) matcher_.search().forget_failures();  // They rest on rows of other traces.
    matcher_.open(partition, window, {0, matches_before});
    is_finished_ = false;
    forgotten_ = 0;
    found_.truncate(0);
  }

  // False if the window must be begun again: its UNTIL raises, where a search would start.
  bool resume(Extent partition, const Window& window) {
    matcher_.extend(partition, window);
    return !window.ends_in_doubt;
  }

  // Returns whether the window is finished.
  bool advance() {
    matcher_.search().meter().tick();
    return is_finished_ = is_finished_ || matcher_.advance(kEndless, found_) == Status::Finished;
  }

  // If it traces: the rows that had to be visible for what it has done.
  std::span<const Dependence> trace() const { return view_.trace(); }

  template <class Visit>
  void for_each_consumed(Visit visit) const {
    prepared_.for_each_consumed(spans(), visit);
  }

  void free_rows() {
    for_each_consumed([&](Word word, Mask rows) { consumed_.remove(word, rows); });
  }
  void retake_rows() {
    for_each_consumed([&](Word word, Mask rows) { consumed_.add(word, rows); });
  }

  // Gives back the rows that the window has consumed. False if it cannot have any.
  bool abandon() {
    const bool has_consumed = prepared_.plan.consumes && found_.size() > 0;
    free_rows();
    found_.truncate(0);
    return has_consumed;
  }

  // The window's matches, by their number in it.
  int64_t matches() const { return forgotten_ + static_cast<int64_t>(found_.size()); }
  Row start(int64_t match) const { return found_.start(match - forgotten_); }
  std::span<const Span> spans(int64_t match) const { return found_.spans(match - forgotten_); }
  std::span<const Span> spans() const { return found_.spans(0, found_.size()); }
  // When all have come out. Those that consume are kept for `abandon`.
  void forget_matches() {
    if (prepared_.plan.consumes) return;
    forgotten_ = matches();
    found_.truncate(0);
  }

  WindowMatcher& matcher() { return matcher_; }
  int64_t steps() { return matcher_.search().meter().steps(); }
  int64_t bytes() { return kBytes + found_.bytes() + matcher_.search().match().bytes(); }

 private:
  using Status = WindowMatcher::Status;

  const Prepared& prepared_;
  ConsumedSet& consumed_;
  View view_;
  WindowMatcher matcher_;
  MatchList found_;
  int64_t forgotten_ = 0;
  bool is_finished_ = false;
};

// While it lives, the rows that a key's open windows have consumed are free, so that those windows
// can be evaluated from their first rows by another matcher.
class LoanOfRows {
 public:
  explicit LoanOfRows(Key& key) : key_(key) { tell_attempts(&Attempt::free_rows); }
  LoanOfRows(const LoanOfRows&) = delete;
  LoanOfRows& operator=(const LoanOfRows&) = delete;
  ~LoanOfRows() { tell_attempts(&Attempt::retake_rows); }

 private:
  void tell_attempts(void (Attempt::*action)()) {
    for (Pursuit& pursuit : key_.pursuits) {
      if (pursuit.attempt) (*pursuit.attempt.*action)();
    }
  }

  Key& key_;
};

// By the key's finished windows, from its frontier on.
inline std::vector<Row> consumed_rows(const Key& key, const ConsumedSet& consumed) {
  const Extent rows{key.placed(key.progress.frontier()), key.partition().end};
  const Word base = word_of(rows.begin);
  std::vector<Mask> words;
  for (Word word = base; rows.size() > 0 && first_row(word) < rows.end; ++word) {
    words.push_back(consumed[word] & lanes_within(word, rows.begin, rows.end));
  }
  for (const Pursuit& pursuit : key.pursuits) {
    if (!pursuit.attempt) continue;
    pursuit.attempt->for_each_consumed([&](Word word, Mask bits) { words[word - base] &= ~bits; });
  }
  std::vector<Row> found;
  for (Word i = 0; i < std::ssize(words); ++i) {
    for_each_lane(words[i],
                  [&](int lane) { found.push_back(first_row(base + i) + lane - key.origin); });
  }
  return found;
}

// The key's open windows will be evaluated from their first rows.
inline void drop_attempts(Key& key) {
  for (Pursuit& pursuit : key.pursuits) {
    if (pursuit.attempt) std::exchange(pursuit.attempt, nullptr)->abandon();
  }
  key.attempt_bytes = 0;
}

// And all of them at the next push. For when its rows or its progress are replaced.
inline void drop_pursuits(Key& key) {
  drop_attempts(key);
  key.pursuits = std::vector<Pursuit>();
  key.agenda.reset();
}

}  // namespace spectre
