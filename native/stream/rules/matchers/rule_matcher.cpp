#include "stream/rules/matchers/rule_matcher.hpp"

namespace spectre {

RuleMatcher::RuleMatcher(std::span<const Term> terms, int rule, RowView& view,
                         Accelerators accelerators, Interrupt& interrupt)
    : view_(view) {
  for (const Term& term : terms) editions_.emplace_back(term, rule, view, accelerators, interrupt);
}

void RuleMatcher::take_up(const Progress& saved) {
  for (EditionMatcher& edition : editions_) edition.clear();
  auto edition = editions_.begin();
  saved.open.for_each([&](const OpenWindow& window) {
    while (window.id.first >= edition->owned().end && edition + 1 != editions_.end()) ++edition;
    edition->open().push_back(window);
  });
  carry_ = saved.without_windows();
}

void RuleMatcher::skip_to(Row row) {
  if (carry_.next.first >= carry_.rows) {  // Or else its windows wait for an earlier one.
    carry_.next = std::max(carry_.next, {row, 0});
    carry_.covered = leader() ? carry_.covered : std::max(carry_.covered, row);
  }
  carry_.rows = view_.rows;
}

const EditionMatcher* RuleMatcher::leader() const {
  const auto found =
      std::ranges::find_if(editions_, [](auto& edition) { return !edition.open().empty(); });
  return found == editions_.end() ? nullptr : &*found;
}

Row RuleMatcher::frontier() const {
  const EditionMatcher* first = leader();
  return first ? first->open().front().id.first : carry_.next.first;
}

void RuleMatcher::advance(Row before, Number& at_work) {
  for (EditionMatcher& edition : editions_) {
    if (edition.open().empty() && carry_.next.first >= edition.owned().end) continue;
    // Between two editions may lie the rows of one that has no window left.
    carry_.next = std::max(carry_.next, {edition.owned().begin, 0});
    at_work = edition.term().edition->number;
    edition.advance(carry_, before);
    const bool waits = !edition.open().empty() && edition.plan().options.windows_wait;
    if (waits || carry_.next.first < edition.owned().end) return;
  }
}

void RuleMatcher::stand_still() {
  for (EditionMatcher& edition : editions_) edition.stand_at(carry_);
}

bool RuleMatcher::has_counts() const {
  return carry_.matches > 0 || plan().hops_in(WindowPlan::Measure::Events);
}

void RuleMatcher::mark(Track& track, Row begin, Time last_row) {
  const auto await = [&](Time time) {
    if (time > view_.watermark) track.alarm = std::min(track.alarm, time);
  };
  await(carry_.quiet_until);
  // The key must keep its last row, by which the next one tells the windows that it opens.
  if (plan().hops_in(WindowPlan::Measure::Distance)) await(plan().lifespan.closing_after(last_row));
  if (frontier() < view_.rows) track.frontier = std::min(track.frontier, begin + frontier());
  for (EditionMatcher& edition : editions_) {
    if (edition.open().empty()) continue;
    await(edition.next_closing());
    const Row end = edition.plan().lifespan.end_by_count(begin + edition.open().front().id.first);
    track.wakes_at = std::min(track.wakes_at, std::max(end, begin + view_.rows + 1));
  }
}

Progress RuleMatcher::progress() const {
  Progress whole = carry_;
  for (const EditionMatcher& edition : editions_) {
    edition.open().for_each([&](const OpenWindow& window) { whole.open.push_back(window); });
  }
  return whole;
}

}  // namespace spectre
