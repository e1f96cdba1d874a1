// The limits of one attempt, and of a *streak* of attempts that fail one after another over the
// same rows. Steps count only beyond what a linear search of those rows takes.
#pragma once

#include "match/search/workspace.hpp"

namespace spectre {

class Budget {
 public:
  // Where and when some work began.
  struct Mark {
    Row row = 0;
    int64_t steps = 0;
  };

  explicit Budget(const Workspace& work) : work_(work) {}

  void begin() {
    attempt_ = {work_.start, work_.meter.steps()};
    if (!streak_) streak_ = attempt_;
  }
  void end_streak() { streak_.reset(); }
  // Each match of an EACH has a budget of its own.
  void renew() { attempt_.steps = work_.meter.steps(); }
  int64_t steps() const { return work_.meter.steps() - attempt_.steps; }

  bool is_worse_than_linear_since(Mark mark) const;
  // Throws a LimitError if the attempt, which cannot do without `bytes`, has passed a limit.
  void check(size_t bytes) const;

 private:
  bool exceeds(Mark mark, int64_t limit) const;
  int64_t rows_since(Mark mark) const;
  int64_t steps_per_row() const { return 4 * static_cast<int64_t>(work_.automaton.states() + 4); }

  const Workspace& work_;
  Mark attempt_;
  std::optional<Mark> streak_;
};

}  // namespace spectre
