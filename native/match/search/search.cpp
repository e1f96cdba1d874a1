#include "match/search/search.hpp"

namespace spectre {

Search::Search(const Prepared& prepared, View& view, Interrupt& interrupt)
    : work_(prepared, view, interrupt, [this] { audit(); }),
      budget_(work_),
      failures_(work_),
      required_(work_),
      chain_(work_, required_),
      stack_(work_, failures_),
      runs_(work_, stack_, failures_),
      selection_(work_, stack_, failures_, required_, runs_),
      orders_(work_.automaton, stack_) {}

void Search::enter_window(Extent partition, Extent window) {
  if (window.end != window_end_ || partition.begin != work_.partition.begin) {
    failures_.restart(window.begin);
    required_.forget();
    budget_.end_streak();
    work_.furthest = window.begin;
  }
  work_.partition = partition;
  window_end_ = window.end;
  stack_.clear();
}

void Search::on_new_rows(Extent partition, Row window_end) {
  work_.partition = partition;
  window_end_ = window_end;
  budget_.end_streak();
  work_.match.reader().on_new_rows(partition);
  work_.probe.on_new_rows();
}

void Search::begin(Row start, int64_t match_number) {
  work_.start = start;
  work_.has_bound = false;
  work_.match.reset(work_.partition, match_number);
  budget_.begin();
  failures_.begin(work_.prepared.plan.defines_read_match_number && match_number != match_number_);
  match_number_ = match_number;
  is_starting_ = true;
  stack_.clear();
}

// The shortcuts, and failing them the first frame.
std::optional<Search::Outcome> Search::start_search() {
  const Row start = work_.start;
  clear_match();  // After Undecided.
  if (required_.are_missing()) {
    work_.has_bound = first_variable_holds(start);
    return Outcome::Failed;
  }
  // A walk could repeat what is known to fail, and so make the run quadratic.
  if (start > failures_.reach()) {
    if (const ChainWalk::Outcome walk = chain_.walk(); walk != ChainWalk::Outcome::Unsure) {
      work_.has_bound = !work_.match.spans().empty();
      return walk == ChainWalk::Outcome::Matched ? Outcome::Matched : fail();
    }
    clear_match();
  }
  orders_.clear();
  Frame& first = stack_.push({.first = start, .last = start - 1, .cursor = start});
  stack_.open_menu(first, work_.automaton.first_menu(is_at_start(start), false));
  return std::nullopt;
}

[[gnu::always_inline]] inline Search::Outcome Search::search(Horizon horizon) {
  work_.horizon = horizon;
  is_suspended_ = false;
  if (is_starting_) {
    const std::optional<Outcome> outcome = start_search();
    is_starting_ = false;
    if (outcome) return *outcome;
  }
  while (!stack_.empty()) {
    work_.meter.tick();
    switch (selection_.advance(stack_.top())) {
      case Move::Made:
        break;
      case Move::Blocked:
        is_suspended_ = true;
        return Outcome::Suspended;
      case Move::Exhausted:
        backtrack();
        break;
      case Move::Accepted:
        if (!work_.prepared.code.order_matters() || orders_.settle()) return Outcome::Matched;
    }
  }
  return fail();
}

Search::Outcome Search::run(Horizon horizon) {
  const Outcome outcome = search(horizon);
  if (outcome == Outcome::Matched) budget_.end_streak();
  return outcome;
}

void Search::backtrack() {
  Frame& frame = stack_.top();
  if (frame.fruitful) {
    frame.role = Frame::Role::Start;  // No other path is tried: only an outer EACH goes on.
    if (!seek_another()) stack_.clear();
    return;
  }
  if (frame.state) failures_.remember(frame);
  if (frame.spare > 0 && runs_.give_back(frame)) return;
  failures_.remember_entry(frame);
  stack_.unwind_to(stack_.size() - 1);
  orders_.on_unwound();
}

bool Search::seek_another() {
  if (!work_.prepared.code.enumerates()) return false;
  budget_.renew();
  for (Frame& frame : stack_.frames()) frame.fruitful |= frame.role == Frame::Role::Enumeration;
  for (size_t kept = stack_.size(); kept > 0; --kept) {
    if (stack_.frames()[kept - 1].role != Frame::Role::Enumeration) continue;
    stack_.unwind_to(kept);
    bool prefix_is_consumed = false;
    work_.prepared.for_each_consumed(work_.match.spans(), [&](Word word, Mask rows) {
      prefix_is_consumed |= (work_.view.gone(word) & rows) != 0;
    });
    if (!prefix_is_consumed) return true;
  }
  return false;
}

// Overlapping windows then cross a stretch without starts only once.
Row Search::skip_gap(Row from, Row to) {
  constexpr size_t kFewVariables = 8;
  const std::vector<VariableId>& firsts = work_.prepared.code.first_variables();
  if (firsts.size() > kFewVariables || work_.prepared.code.fewest_rows() == 0) return from;
  Word word = words_for(to);
  for (const VariableId first : firsts) word = work_.next_word(first, word_of(from), word);
  return std::clamp(first_row(word), from, to);
}

bool Search::is_at_start(Row row) const {
  return row == work_.partition.begin && work_.prepared.table.offset == 0;
}

bool Search::first_variable_holds(Row row) {
  const Code& code = work_.prepared.code;
  return std::ranges::any_of(
      is_at_start(row) ? code.first_variables() : code.unanchored_variables(),
      [&](VariableId variable) { return work_.probe.holds(variable, row); });
}

int64_t Search::rows_needed() {
  for (size_t at = stack_.size(); at-- > 0;) {
    const Frame& frame = stack_.frames()[at];
    if (!frame.state) continue;
    const int64_t missing = std::max<int64_t>(0, frame.state->step->minimum - frame.count);
    return saturating_add(missing, work_.automaton.fewest_after(*frame.state));
  }
  return work_.prepared.code.fewest_rows();
}

void Search::audit() {
  constexpr int64_t kRowsFoldedPerStep = 8;
  work_.meter.charge(work_.match.reader().take_rows_folded() / kRowsFoldedPerStep);
  const std::span<const Span> spans = work_.match.spans();
  if (!spans.empty()) work_.furthest = std::max(work_.furthest, spans.back().last());
  failures_.review(budget_);
  if (stack_.empty() && !is_starting_) return;
  const size_t essential = stack_.bytes() + work_.match.bytes() + work_.automaton.bytes();
  failures_.fit_beside(essential);
  budget_.check(essential);
}

}  // namespace spectre
