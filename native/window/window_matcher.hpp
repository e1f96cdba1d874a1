// Evaluates one window: tries its start rows, consumes, skips, and stops at LIMIT.
//
// Sequential runs, speculative versions and Spark ranges all drive this one class.
#pragma once

#include "match/bound/match_list.hpp"
#include "match/search/search.hpp"
#include "window/splitter.hpp"

namespace spectre {

// What passes from window to window, besides consumed rows.
struct Carry {
  Row next_start = 0;  // Where AFTER MATCH SKIP left off, if it skips windows.
  int64_t matches = 0;
};

class WindowMatcher {
 public:
  enum class Status { Finished, Paused, Undecided };

  WindowMatcher(const Prepared& prepared, View& view, Interrupt& interrupt);

  void open(Extent partition, const Window& window, Carry carry);
  // After Undecided: the same window, as it stands now that the table has gained rows.
  void extend(Extent partition, const Window& window);

  // Looks at no row from `horizon` on, and appends the matches to `found`.
  Status advance(Row horizon, MatchList& found);

  // After Undecided.
  void find_prospect(Prospect& prospect) {
    searching_ ? search_.find_prospect(prospect) : prospect.reset();
  }

  const Window& window() const { return plan_.window.periods == 1 ? window_ : whole_; }
  Carry carry() const { return carry_; }
  Search& search() { return search_; }
  // Whether a search is under way, and from which row.
  bool is_searching() const { return searching_; }
  Row start() const { return start_; }
  // In this window: the searches that bound a row, and those that led to a match.
  int64_t groups_created() const {
    return groups_created_ + (searching_ && search_.has_bound_a_row());
  }
  int64_t groups_completed() const { return groups_completed_ + (searching_ && resume_ != kNoRow); }

 private:
  void open_timed(Extent partition, const Window& window);
  void take_window(const Window& window);
  bool begin_next_period();
  void start_over(Extent partition, const Window& window);
  Status search_until(Horizon horizon, MatchList& found);
  bool begin_next_search(Row before);
  void raise_faults_of_window();
  void record_match(MatchList& found);
  Row row_after_match();
  Row row_after_quiet() const;
  void end_search();

  const Prepared& prepared_;
  const Plan& plan_;
  const bool
      keeps_time_;  // Of periods, or of SKIP FOR. Other plans' windows must not pay for that.
  View& view_;
  Search search_;
  Extent partition_;
  Window window_;  // If it has periods, up to the end of the one in hand.
  Window whole_;   // Only if it has periods.
  int64_t period_ = 1;
  Carry carry_;
  Row start_ = 0;
  Row last_start_ = 0;
  Row resume_ = kNoRow;        // After the last match of the current search.
  Row last_matched_ = kNoRow;  // Under SKIP FOR, the row from which the quiet period counts.
  bool searching_ = false;
  bool checked_ = false;
  int64_t matches_left_ = 0;
  int64_t groups_created_ = 0;
  int64_t groups_completed_ = 0;
};

}  // namespace spectre
