// One rule at a desk. Its editions take their turns at its windows, and hand on what those carry.
#pragma once

#include <deque>

#include "stream/rules/desks/seat.hpp"

namespace spectre {

class Member {
 public:
  Member(std::span<const Term> terms, Spread& spread, Accelerators accelerators,
         Interrupt& interrupt);

  std::deque<Seat>& seats() { return seats_; }
  const std::deque<Seat>& seats() const { return seats_; }

  // For another key. The seats must have begun.
  void take_up(const Progress& saved);
  // Since it was last evaluated, no window before this row needs a look.
  void skip_to(Row row);

  // The first of those with open windows, or null.
  const Seat* leader() const;
  Row frontier() const;
  // Opens no window from row `before` on. `at_work` names the edition in hand.
  void advance(Row before, Number& at_work);

  // Whether it still knows something that a new one would not.
  bool has_counts() const;
  // Lowers the track's marks to its own. `begin` is the key's row from which it counts.
  void mark(Track& track, Row begin, Time last_row);
  Progress progress() const;

 private:
  const StreamPlan& plan() const { return seats_.back().plan(); }

  const Spread& spread_;
  std::deque<Seat> seats_;  // The oldest edition first.
  Progress carry_;          // Its open windows are with the seats.
};

}  // namespace spectre
