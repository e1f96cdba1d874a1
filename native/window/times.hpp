// The times that a query sets beside its windows' size: deadlines, periods and quiet periods.
#pragma once

#include "expr/evaluator.hpp"
#include "match/prepared.hpp"

namespace spectre {

// `rows.end` if there is none.
Row first_row_from(const Prepared& prepared, Distance time, Extent rows);
bool has_watermark_reached(const Prepared& prepared, Distance time);
Distance earlier_of(const Prepared& prepared, Distance one, Distance other);

// Periods are counted from 1.
Distance end_of_period(const Prepared& prepared, Row first, int64_t period);
// Under AFTER MATCH SKIP FOR, after a match whose last row this is.
Distance end_of_quiet(const Prepared& prepared, Row last);

// Computes BEFORE for the first rows of windows.
class Deadlines {
 public:
  explicit Deadlines(const Prepared& prepared);

  // kNever for a NULL, and nothing if it raises an error that is not skipped.
  std::optional<Distance> of(Row first);
  void raise_if_faulty(Row first);

 private:
  const Prepared& prepared_;
  Evaluator evaluator_;
};

}  // namespace spectre
