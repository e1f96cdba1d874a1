// One rule of a pool. Its editions take their turns at its windows, and hand on what those carry.
#pragma once

#include <deque>

#include "stream/rules/matchers/edition_matcher.hpp"

namespace spectre {

class RuleMatcher {
 public:
  RuleMatcher(std::span<const Term> terms, int rule, RowView& view, Accelerators accelerators,
              Interrupt& interrupt);

  std::deque<EditionMatcher>& editions() { return editions_; }
  const std::deque<EditionMatcher>& editions() const { return editions_; }

  // For another key. The editions' matchers must have begun.
  void take_up(const Progress& saved);
  // Since it was last evaluated, no window before this row needs a look.
  void skip_to(Row row);

  // The first of those with open windows, or null.
  const EditionMatcher* leader() const;
  Row frontier() const;
  // Opens no window from row `before` on. `at_work` names the edition in hand.
  void advance(Row before, Number& at_work);

  // In place of `advance`, for a census.
  void stand_still();

  // Whether it still knows something that a new one would not.
  bool has_counts() const;
  // Lowers the track's marks to its own. `begin` is the key's row from which it counts.
  void mark(Track& track, Row begin, Time last_row);
  Progress progress() const;

 private:
  const StreamPlan& plan() const { return editions_.back().plan(); }

  const RowView& view_;
  std::deque<EditionMatcher> editions_;  // The oldest edition first.
  Progress carry_;                       // Its open windows are with the editions' matchers.
};

}  // namespace spectre
