// The matcher: a depth-first search for the preferred match from one start row.
//
// It is iterative and resumable: all of its state is a stack of frames, and it stops at a horizon
// and goes on from there when more rows have come. A frame stands for a run of rows of one step of
// the pattern, and offers that state's options for the next row. With conditions that see only the
// row, no state is explored twice from one row, so time is linear in the rows.
//
// This class is the loop and the backtracking. Selection says which option binds which row; the
// other parts only save time, or keep the limits.
#pragma once

#include "match/search/chain_walk.hpp"
#include "match/search/permute_orders.hpp"
#include "match/search/prospect.hpp"
#include "match/search/selection.hpp"

namespace spectre {

class Search {
 public:
  enum class Outcome { Matched, Failed, Suspended };

  Search(const Prepared& prepared, View& view, Interrupt& interrupt);

  void enter_window(Extent partition, Extent window);
  // Call when the table has gained rows. A suspended search goes on in this longer window.
  void on_new_rows(Extent partition, Row window_end);
  // `start` is visible.
  void begin(Row start, int64_t match_number);
  // Throws Undecided, and stays as it was, if a condition needs a row that has not come.
  Outcome run(Horizon horizon);
  // After a match and its consumption. False unless an EACH may lead to more from this start.
  bool seek_another();

  void find_prospect(Prospect& prospect) {
    is_suspended_ ? spectre::find_prospect(work_, stack_, prospect) : prospect.reset();
  }

  // Whether no start from `row` on can lead to a match in this window.
  bool is_hopeless_from(Row row) {
    return required_.rule_out_starts_from(row) || failures_.rule_out_starts_from(row);
  }
  // No match starts from `from` up to the row that this gives, which is at most `to`.
  Row skip_gap(Row from, Row to);
  bool first_variable_holds(Row row);

  bool remembers_failures() const { return !failures_.empty(); }
  Row failures_reach() const { return failures_.reach(); }
  void forget_failures() {
    failures_.clear();
    required_.forget();
  }
  void on_consumed(Row last) { failures_.on_consumed(last); }

  PartialMatch& match() { return work_.match; }
  Probe& probe() { return work_.probe; }
  Meter& meter() { return work_.meter; }
  bool has_bound_a_row() const { return work_.has_bound; }
  // The fewest rows that the partial match still needs.
  int64_t rows_needed();

 private:
  bool is_at_start(Row row) const;
  std::optional<Outcome> start_search();
  Outcome search(Horizon horizon);
  void backtrack();
  void audit();

  void clear_match() {
    if (!work_.match.spans().empty()) work_.match.reset(work_.partition, match_number_);
  }
  Outcome fail() {
    required_.on_failure(budget_.steps());
    return Outcome::Failed;
  }

  Workspace work_;
  Budget budget_;
  Failures failures_;
  RequiredRows required_;
  ChainWalk chain_;
  FrameStack stack_;
  Runs runs_;
  Selection selection_;
  PermuteOrders orders_;

  Row window_end_ = kNoRow;
  int64_t match_number_ = 0;
  bool is_suspended_ = false;
  bool is_starting_ = false;  // It has no frame yet.
};

}  // namespace spectre
