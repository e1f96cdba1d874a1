#include "window/window_matcher.hpp"

#include <utility>

namespace spectre {

WindowMatcher::WindowMatcher(const Prepared& prepared, View& view, Interrupt& interrupt)
    : prepared_(prepared),
      plan_(prepared.plan),
      keeps_time_(plan_.window.periods > 1 || plan_.skip.to == SkipPlan::To::For),
      view_(view),
      search_(prepared, view, interrupt) {}

void WindowMatcher::open(Extent partition, const Window& window, Carry carry) {
  window_ = window;
  carry_ = carry;
  matches_left_ = plan_.window.limit;
  searching_ = checked_ = false;
  groups_created_ = groups_completed_ = 0;
  if (keeps_time_) [[unlikely]]
    return open_timed(partition, window);
  start_over(partition, window);
}

[[gnu::always_inline]] inline void WindowMatcher::start_over(Extent partition,
                                                             const Window& window) {
  start_ = window.id.first;
  last_start_ = plan_.window.anchored() ? start_ : window.end - 1;
  // Failures in an open window do not rest on its end, but those in a closed one do.
  search_.enter_window(partition, {start_, window.end + window.open});
}

[[gnu::noinline]] void WindowMatcher::open_timed(Extent partition, const Window& window) {
  partition_ = partition;
  period_ = 1;
  last_matched_ = kNoRow;
  take_window(window);
  start_over(partition, window_);
}

void WindowMatcher::take_window(const Window& window) {
  window_ = window;
  if (plan_.window.periods == 1) return;
  whole_ = window;
  window_.end_before(end_of_period(prepared_, window.id.first, period_), prepared_);
}

void WindowMatcher::extend(Extent partition, const Window& window) {
  partition_ = partition;
  take_window(window);
  if (!plan_.window.anchored()) {
    last_start_ = window_.end - 1;
    if (last_matched_ != kNoRow && !searching_) start_ = std::max(start_, row_after_quiet());
  }
  search_.on_new_rows(partition, window_.end + window_.open);
}

WindowMatcher::Status WindowMatcher::advance(Row horizon, MatchList& found) {
  try {
    do {
      const bool pauses = horizon < window_.end;
      const Horizon reach{std::min(horizon, window_.end), pauses || window_.open};
      if (search_until(reach, found) == Status::Paused) {
        return pauses ? Status::Paused : Status::Undecided;
      }
    } while (keeps_time_ && begin_next_period());
    return Status::Finished;
  } catch (const Undecided&) {
    return Status::Undecided;
  }
}

// A window goes on for as long as each of its periods gives a match.
[[gnu::noinline]] bool WindowMatcher::begin_next_period() {
  if (period_ == plan_.window.periods) return false;
  if (matches_left_ == 0 || plan_.window.limit - matches_left_ < period_) return false;
  search_.meter().tick();
  ++period_;
  take_window(whole_);
  start_over(partition_, window_);
  return true;
}

WindowMatcher::Status WindowMatcher::search_until(Horizon horizon, MatchList& found) {
  if (!plan_.window.anchored()) raise_faults_of_window();
  while (matches_left_ > 0) {
    if (!searching_ && !begin_next_search(horizon.end)) {
      const bool more_starts = start_ <= last_start_ || (window_.open && !plan_.window.anchored());
      return more_starts && horizon.open ? Status::Paused : Status::Finished;
    }
    const Search::Outcome outcome = search_.run(horizon);
    if (outcome == Search::Outcome::Suspended) return Status::Paused;
    if (outcome == Search::Outcome::Matched) {
      record_match(found);
      if (--matches_left_ > 0 && search_.seek_another()) continue;
    }
    end_search();
  }
  return Status::Finished;
}

bool WindowMatcher::begin_next_search(Row before) {
  before = std::min(before, last_start_ + 1);
  if (start_ >= before) return false;
  if (!plan_.window.anchored() && search_.is_hopeless_from(start_)) {
    start_ = last_start_ + 1;
    return false;
  }
  const Row from = plan_.window.anchored() ? start_ : search_.skip_gap(start_, before);
  start_ = find_first(from, before, [&](Word word) {
    const Mask rows = prepared_.starts[word] & lanes_within(word, from, before) & ~view_.gone(word);
    const Mask first = lowest_bit(rows & ~view_.assumed(word));
    view_.note(word, first, rows & lanes_before(first));
    return first;
  });
  if (start_ == before) return false;
  search_.begin(start_, carry_.matches + 1);
  if (window_.ends_in_doubt && search_.first_variable_holds(start_)) raise_faults_of_window();
  searching_ = true;
  resume_ = kNoRow;
  return true;
}

[[gnu::noinline]] void WindowMatcher::raise_faults_of_window() {
  if (std::exchange(checked_, true)) return;
  if (plan_.window.when >= 0 && !search_.probe().holds(plan_.window.when, window_.id.first)) {
    matches_left_ = 0;  // Its error was skipped, so the window does not open.
    return;
  }
  if (!window_.ends_in_doubt) return;
  if (plan_.window.has_deadlines()) Deadlines(prepared_).raise_if_faulty(window_.id.first);
  search_.probe().raise(plan_.window.until, window_.end - 1);
}

void WindowMatcher::record_match(MatchList& found) {
  const std::span<const Span> spans = search_.match().spans();
  resume_ = row_after_match();
  found.add(start_, spans);
  ++carry_.matches;
  if (!plan_.consumes) return;
  Row last = kNoRow;
  prepared_.for_each_consumed(spans, [&](Word word, Mask rows) {
    view_.consume(word, rows);
    last = highest_row(word, rows);
  });
  if (last != kNoRow) search_.on_consumed(last);
}

// kEndless stands for a target that cannot be skipped to.
Row WindowMatcher::row_after_match() {
  const std::span<const Span> spans = search_.match().spans();
  if (spans.empty() || plan_.skip.to == SkipPlan::To::NextRow) return start_ + 1;
  if (plan_.skip.to == SkipPlan::To::PastLastRow) return spans.back().last() + 1;
  if (plan_.skip.to == SkipPlan::To::For) return (last_matched_ = spans.back().last()) + 1;
  const Place target{.set = plan_.skip.set, .from_last = plan_.skip.to == SkipPlan::To::Last};
  const Row row = search_.match().reader().locate(target, kEndless);
  return row == kNoRow ? kEndless : row;
}

// The partition's end, if the quiet period lasts beyond its rows so far.
[[gnu::noinline]] Row WindowMatcher::row_after_quiet() const {
  return first_row_from(prepared_, end_of_quiet(prepared_, last_matched_),
                        {last_matched_ + 1, partition_.end});
}

// AFTER MATCH SKIP goes by the last match of a search, so only that one's target must be valid.
void WindowMatcher::end_search() {
  // Where it acts within the window alone, none is needed once LIMIT has ended that.
  if (matches_left_ == 0 && !plan_.window.anchored()) resume_ = kNoRow;
  if (resume_ == kEndless || resume_ == start_) {
    prepared_.table.raise(
        resume_ == start_
            ? "AFTER MATCH SKIP cannot go to the first row of the match that starts here"
            : "AFTER MATCH SKIP names a variable that has no row in the match that "
              "starts here",
        start_);
    resume_ = start_ + 1;
  }
  groups_created_ = groups_created();
  groups_completed_ = groups_completed();
  searching_ = false;
  if (last_matched_ >= start_ && resume_ != kNoRow) resume_ = row_after_quiet();
  if (plan_.window.anchored() && resume_ != kNoRow) carry_.next_start = resume_;
  start_ = resume_ == kNoRow ? start_ + 1 : resume_;
}

}  // namespace spectre
