#include "stream/rules/desks/member.hpp"

namespace spectre {

Member::Member(std::span<const Term> terms, Spread& spread, Accelerators accelerators,
               Interrupt& interrupt)
    : spread_(spread) {
  for (const Term& term : terms) seats_.emplace_back(term, spread, accelerators, interrupt);
}

void Member::take_up(const Progress& saved) {
  for (Seat& seat : seats_) seat.clear();
  auto seat = seats_.begin();
  saved.open.for_each([&](const OpenWindow& window) {
    while (window.id.first >= seat->owned().end && seat + 1 != seats_.end()) ++seat;
    seat->open().push_back(window);
  });
  carry_ = saved.without_windows();
}

void Member::skip_to(Row row) {
  if (carry_.next.first >= carry_.rows) {  // Or else its windows wait for an earlier one.
    carry_.next = std::max(carry_.next, {row, 0});
    carry_.covered = leader() ? carry_.covered : std::max(carry_.covered, row);
  }
  carry_.rows = spread_.rows;
}

const Seat* Member::leader() const {
  const auto found = std::ranges::find_if(seats_, [](auto& seat) { return !seat.open().empty(); });
  return found == seats_.end() ? nullptr : &*found;
}

Row Member::frontier() const {
  const Seat* first = leader();
  return first ? first->open().front().id.first : carry_.next.first;
}

void Member::advance(Row before, Number& at_work) {
  for (Seat& seat : seats_) {
    if (seat.open().empty() && carry_.next.first >= seat.owned().end) continue;
    // Between two editions may lie the rows of one that has no window left.
    carry_.next = std::max(carry_.next, {seat.owned().begin, 0});
    at_work = seat.term().edition->number;
    seat.advance(carry_, before);
    const bool waits = !seat.open().empty() && seat.plan().options.windows_wait;
    if (waits || carry_.next.first < seat.owned().end) return;
  }
}

bool Member::has_counts() const {
  return carry_.matches > 0 || plan().hops_in(WindowPlan::Measure::Events);
}

void Member::mark(Track& track, Row begin, Time last_row) {
  const auto await = [&](Time time) {
    if (time > spread_.watermark) track.alarm = std::min(track.alarm, time);
  };
  await(carry_.quiet_until);
  // The key must keep its last row, by which the next one tells the windows that it opens.
  if (plan().hops_in(WindowPlan::Measure::Distance)) await(plan().lifespan.closing_after(last_row));
  if (frontier() < spread_.rows) track.frontier = std::min(track.frontier, begin + frontier());
  for (Seat& seat : seats_) {
    if (seat.open().empty()) continue;
    await(seat.next_closing());
    const Row end = seat.plan().lifespan.end_by_count(begin + seat.open().front().id.first);
    track.wakes_at = std::min(track.wakes_at, std::max(end, begin + spread_.rows + 1));
  }
}

Progress Member::progress() const {
  Progress whole = carry_;
  for (const Seat& seat : seats_) {
    seat.open().for_each([&](const OpenWindow& window) { whole.open.push_back(window); });
  }
  return whole;
}

}  // namespace spectre
