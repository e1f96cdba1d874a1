// The open windows of a key as they stood, or stand, at some moments.
//
// It evaluates them anew, in a view of its own, from the state that the last push left. So it sees
// just what a forecast at that moment would have, however large the pushes are, and changes
// nothing. The rows that those windows have consumed themselves must be free meanwhile.
#pragma once

#include "stream/forecast/sighting.hpp"
#include "stream/keys/key.hpp"
#include "stream/storage/store.hpp"
#include "window/window_matcher.hpp"

namespace spectre {

class Census {
 public:
  struct Moment {
    Row horizon;  // The rows before it have come.
    double time;  // If the windows are timed: since the first of them opened.
  };

  struct Work {
    int64_t windows = 0, steps = 0;
  };

  struct Seen {
    Sighting sighting;
    Row first;
  };

  Census(const StreamPlan& plan, const Prepared& prepared, ConsumedSet& consumed,
         Interrupt& interrupt);

  static WindowName name_of(const Store& store, WindowId id) {
    return store.arrival(id.first) << 8 | std::min<int64_t>(id.ordinal, 0xFF);
  }

  bool is_timed() const { return is_timed_; }
  bool is_keyed() const { return !plan_.partition_by.empty(); }
  int64_t count_starts(Extent rows) const {
    return count_rows(rows, [&](Word word) { return prepared_.starts[word]; });
  }

  // False if it has no window, open or yet to open.
  bool enter(const Key& key, const Store& store);
  // Forgets the windows before this row, unless that would be none.
  void skip_to(Row row);
  // Moments must ascend. With `are_all_unsettled`, a window that has a match is listed too.
  std::span<const Seen> look(Moment moment, bool are_all_unsettled);

  // The first row of the first window that is open, or yet to open. Else the end of the rows.
  Row next_window() const;
  // Of that window, in time or else in rows. 0 if it has none.
  double length() const;
  double since_first(Time time) const;
  double time_of(Row row) const;
  // Since the last call.
  Work take_work() { return std::exchange(work_, {}); }

 private:
  Time closing_of(WindowId id) const;
  Window window_at(WindowId id, Moment moment);
  bool share_rows(std::span<const Span> spans);
  Sighting describe(WindowId id, Moment moment, std::span<const Span> spans, bool has_match);

  const StreamPlan& stream_plan_;
  const Plan& plan_;
  const Prepared& prepared_;
  const bool is_timed_;
  View view_;
  Splitter splitter_;
  WindowMatcher matcher_;
  MatchList found_;

  const Store* store_ = nullptr;
  Extent partition_;
  Time first_time_ = 0;
  std::vector<WindowId> open_;
  WindowId next_;
  Carry carry_;
  Word first_word_ = 0;
  std::vector<Mask> bound_;  // By the open windows so far, from that word on.
  std::vector<Seen> seen_;
  Work work_;
};

}  // namespace spectre
