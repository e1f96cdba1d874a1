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
        splitter_(std::in_place, prepared),
        matcher_(prepared, view_, interrupt) {}

  // Forgets all that it knew of other rows.
  void reset() {
    splitter_.emplace(prepared_);
    matcher_.search().on_new_rows({}, kNoRow);
    matcher_.search().forget_failures();
  }

  void begin(Extent partition, WindowId id, int64_t matches_before) {
    matcher_.open(partition, splitter_->window(partition, id), {0, matches_before});
    is_finished_ = false;
    forgotten_ = 0;
    found_.truncate(0);
  }

  // False if the window must be begun again: its UNTIL raises, where a search would start.
  bool resume(Extent partition) {
    const Window window = splitter_->window(partition, matcher_.window().id);
    matcher_.extend(partition, window);
    return !window.ends_in_doubt;
  }

  // Returns whether the window is finished.
  bool advance() {
    return is_finished_ = is_finished_ || matcher_.advance(kEndless, found_) == Status::Finished;
  }

  template <class Visit>
  void for_each_consumed(Visit visit) const {
    prepared_.for_each_consumed(spans(), visit);
  }

  // Gives back the rows that the window has consumed.
  void abandon() {
    for_each_consumed([&](Word word, Mask rows) { consumed_.remove(word, rows); });
    found_.truncate(0);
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

  Splitter& splitter() { return *splitter_; }
  WindowMatcher& matcher() { return matcher_; }
  int64_t steps() { return matcher_.search().meter().steps(); }
  int64_t bytes() { return kBytes + found_.bytes() + matcher_.search().match().bytes(); }

 private:
  using Status = WindowMatcher::Status;

  const Prepared& prepared_;
  ConsumedSet& consumed_;
  View view_;
  std::optional<Splitter> splitter_;
  WindowMatcher matcher_;
  MatchList found_;
  int64_t forgotten_ = 0;
  bool is_finished_ = false;
};

// The key's open windows will be evaluated from their first rows.
inline void drop_suspensions(Key& key) {
  for (const Suspension& suspension : key.suspensions) {
    if (suspension.attempt) suspension.attempt->abandon();
  }
  key.suspensions = std::vector<Suspension>();
}

}  // namespace spectre
