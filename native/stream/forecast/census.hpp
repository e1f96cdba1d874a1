// The open windows of a key as they stood, or stand, at some moments.
//
// It evaluates them anew, in a view of its own, from the state that the last push left. So it sees
// just what a forecast at that moment would have, however large the pushes are, and changes
// nothing. The rows that those windows have consumed themselves must be free meanwhile.
#pragma once

#include <deque>

#include "stream/forecast/sighting.hpp"
#include "stream/keys/key.hpp"
#include "stream/storage/row_order.hpp"
#include "window/window_matcher.hpp"

namespace spectre {

inline WindowName name_of(const Store& store, WindowId id) {
  return store.arrival(id.first) << 8 | std::min<int64_t>(id.ordinal, 0xFF);
}

// One key's rows, as its matchers number them.
struct KeyRows {
  const Store* store = nullptr;
  Row base = 0;  // The store's row that is their first.
  Extent partition;
  Row kept = 0;  // The earlier ones are gone.

  int64_t arrival(Row row) const { return store->arrival(base + row); }
  WindowName name_of(WindowId id) const {
    return spectre::name_of(*store, {base + id.first, id.ordinal});
  }
};

class Census {
 public:
  struct Moment {
    Row horizon;  // The rows before it have come.
    double time;  // If the windows are timed: since the first of them opened.
  };

  struct Work {
    int64_t windows = 0, steps = 0;
  };

  // A window that may yet give a match.
  struct Seen {
    int rule;
    WindowId id;
    std::optional<Sighting> sighting;  // If it has bound a row.
  };

  // `keying` has the order of the store's rows.
  Census(const StreamPlan& keying, ConsumedSet& consumed, Interrupt& interrupt);

  // A query, or each edition of the rules that consume from each other, in the order of the set.
  void add_part(int rule, const StreamPlan& plan, const Prepared& prepared);
  // For each part before `enter`: the windows of this key that open before its row `own_until`.
  void take_windows(size_t part, const Key& key, Row own_until = kEndless);
  // False if there is no window, open or yet to open.
  bool enter(const KeyRows& rows);
  // Forgets the windows before this row, unless that would be none.
  void skip_to(Row row);
  // Moments must ascend. With `are_all_unsettled`, a window that has a match is listed too.
  std::span<const Seen> look(Moment moment, bool are_all_unsettled);

  bool is_timed() const { return is_timed_; }
  const KeyRows& rows() const { return rows_; }
  int64_t count_starts(Extent rows) const;
  // The first row of the first window that is open, or yet to open. Else the end of the rows.
  Row next_window() const;
  // The longest of the parts' next windows, in time or else in rows. 0 if one has no length.
  double length() const;
  double since_first(Time time) const;
  double time_of(Row row) const;
  // Since the last call.
  Work take_work() { return std::exchange(work_, {}); }

 private:
  struct Part {
    Part(int its_rule, const StreamPlan& its_plan, const Prepared& its_prepared, View& view,
         Interrupt& interrupt);

    const int rule;
    const StreamPlan& stream_plan;
    const Prepared& prepared;
    const Plan& plan;
    const bool is_timed;
    Splitter splitter;
    WindowMatcher matcher;
    WindowId next;
    Row own_until = 0;
  };

  struct Open {
    Part* part;
    WindowId id;
  };

  void open_windows(Row horizon);
  std::optional<WindowId> first_of(const Part& part) const;
  bool evaluate(Open window, Moment moment);
  Time closing_of(const Part& part, WindowId id) const;
  Window window_at(Open window, Moment moment);
  bool share_rows(const Prepared& prepared, std::span<const Span> spans);
  Sighting describe(Open window, Moment moment, std::span<const Span> spans, bool has_match);

  const StreamPlan& keying_;
  Interrupt& interrupt_;
  View view_;
  std::deque<Part> parts_;
  bool is_timed_ = false;
  MatchList found_;

  KeyRows rows_;
  Time first_time_ = 0;
  std::vector<Open> open_;
  std::vector<Carry> carries_;  // By rule.
  Word first_word_ = 0;
  std::vector<Mask> bound_;  // By the open windows so far, from that word on.
  std::vector<Seen> seen_;
  Work work_;
};

}  // namespace spectre
