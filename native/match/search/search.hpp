// The matcher: a depth-first search for the preferred match from one start row.
//
// It is iterative and resumable: all of its state is a stack of frames, and it stops at a horizon
// and goes on from there when more rows have come. A frame stands for a run of rows of one step of
// the pattern, and offers that state's options for the next row. With conditions that see only the
// row, no state is explored twice from one row, so time is linear in the rows.
//
//   search.cpp           the loop, backtracking and budgets
//   search_chain.cpp     the first path through a chain, without frames
//   search_options.cpp   the selection rules: which option binds which row
//   search_runs.cpp      binding and giving back many rows at once
//   search_failures.cpp  remembering failures
//   search_orders.cpp    the preferred order of a PERMUTE
#pragma once

#include "match/pattern/automaton.hpp"
#include "match/search/failure_memo.hpp"
#include "match/probe/probe.hpp"

namespace spectre {

// The rows before `end` may be looked at. If it is open, the window may hold more.
struct Horizon {
  Row end;
  bool open;
};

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

  // Whether no start from `row` on can lead to a match in this window.
  bool is_hopeless_from(Row row);
  // No match starts from `from` up to the row that this gives, which is at most `to`.
  Row skip_gap(Row from, Row to);
  bool first_variable_holds(Row row);

  bool remembers_failures() const { return !memo_.empty() || !dead_.empty(); }
  Row failures_reach() const { return memo_.furthest(); }
  void forget_failures();
  void on_consumed(Row last) { memo_.forget_before(last); }

  PartialMatch& match() { return match_; }
  Probe& probe() { return probe_; }
  Meter& meter() { return meter_; }
  bool has_bound_a_row() const { return has_bound_; }
  // The fewest rows that the partial match still needs.
  int64_t rows_needed();

 private:
  enum class Move { Made, Blocked, Exhausted, Accepted };
  enum class Walk { Matched, Failed, Unsure };
  enum class Phase : uint8_t { Required, Extend, EarlyAccepts, Options, LateAccepts, KnownToFail };
  enum class Role : uint8_t { Entered, Repeated, Start, Enumeration, Ordered };

  struct Frame {
    State* state = nullptr;  // Only frames that entered or repeated a step have one.
    const Menu* menu = nullptr;
    const Option* taken = nullptr;
    int64_t count = 0;  // The rows that the step has bound.
    int64_t spare = 0;  // The last of them, each of which stands for a frame that was not pushed.
    Row first = 0;      // The row with which this frame began.
    Row last = 0;       // The last bound row.
    // The rows before it, and on it the options before `next`, have been examined.
    Row cursor = 0;
    uint32_t next = 0;
    uint32_t spent_at = 0;  // Where the flags of its options begin in `spent_`.
    Phase phase = Phase::Options;
    Role role = Role::Start;
    bool fruitful = false;  // An enumeration that has led to a match.
    bool settled = false;   // The order of the PERMUTE that `taken` entered is final.
  };

  struct MemberHit : Hit {
    VariableId variable;
  };

  // The order that is being tried for the PERMUTE that a frame's option entered.
  struct Ordering {
    size_t frame;
    Row row;
    std::vector<int64_t> prefix;
  };

  std::optional<Outcome> start_search();
  Outcome fail();
  Move advance(Frame& frame);
  void backtrack();
  void push(Frame frame);
  void unwind_to(size_t frames);
  void bind(Frame& frame, Word word, Mask rows, VariableId variable);
  void audit();

  Walk walk_chain();
  Walk walk_with_gaps();
  Walk walk_contiguous();
  Row bind_stretch(Label label, Row row, Row end);
  Row bind_evaluated(Label label, Row row, Row end);
  template <class Sift>
  Row bind_words(Label label, Row row, Row end, Sift sift);
  Row bind_until(Label label, VariableId next, Row row, Row end);

  Horizon horizon_of(const Frame& frame) const;
  const Menu& menu_of(const Frame& frame);
  void open_menu(Frame& frame, const Menu& menu);
  Move try_accepts(Frame& frame, const std::vector<Guards>& accepts);
  Move try_next_row(Frame& frame);
  Move try_earliest_row(Frame& frame);
  bool is_guarding(const Frame& frame, VariableId guard) const;
  MemberHit find_any(std::span<const VariableId> variables, Row from, Row to);
  Move take(Frame& frame, const Option& option, Row row, VariableId variable);
  Move bind_required(Frame& frame);

  Move extend(Frame& frame);
  void bind_run(Frame& frame, int64_t most, bool heeds_exits, std::optional<FailureMemo::Key> key);
  int64_t bind_next_rows(Label label, Row& cursor, int64_t most);
  void bind_members(Frame& frame);
  void collect_exits(const Frame& frame, const Menu& menu);
  Mask exit_gates(Word word) const;
  Mask exit_rows(Word word, Mask rows);
  bool give_back(Frame& frame);
  bool can_merge_rows(const Frame& frame) const;

  void arrive(Frame& frame);
  void remember_failure(const Frame& frame);
  std::optional<FailureMemo::Key> memo_key(const Frame& frame);
  std::optional<FailureMemo::Key> memo_key_of_run(const Frame& frame);
  bool is_dead(const Option& option, Row from) const;
  bool has_no_way_out(const Frame& frame, const Menu& menu);
  bool can_count_on_gates() const;
  bool lacks_rows(VariableId variable, Row from, int64_t needed) {
    return can_count_on_gates() && probe_.is_short_of(variable, {from, horizon_.end}, needed);
  }
  bool lacks_required_rows();

  bool settle_orders();
  void try_next_order();

  const Prepared& prepared_;
  const bool contiguous_;
  const bool walks_;
  View& view_;
  Meter meter_;
  Automaton automaton_;
  PartialMatch match_;
  Probe probe_;
  FailureMemo memo_;
  DeadStates dead_;

  Extent partition_;
  Row window_end_ = kNoRow;
  Horizon horizon_{};
  Row start_ = 0;
  int64_t match_number_ = 0;
  bool has_bound_ = false;
  bool is_starting_ = false;  // It has no frame yet.
  int walk_credit_ = 0;
  bool failure_was_dear_ = false;
  size_t last_lacking_ = 0;  // Among the required variables.
  Row hopeless_from_ = kEndless;
  std::vector<Frame> frames_;
  std::vector<uint8_t> spent_;
  std::vector<VariableId> unbound_;  // Of the SET on top of the stack.
  std::vector<VariableId> exits_;
  std::optional<Ordering> ordering_;

  // Where and when the current stretch of work began, for the budget and for the signatures.
  struct Stretch {
    Row row = 0;
    int64_t steps = 0;
  } attempt_, memo_stretch_;
  Row furthest_ = 0;
  bool uses_signatures_ = false;
  std::vector<int64_t> signature_;
};

}  // namespace spectre
