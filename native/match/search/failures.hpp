// What the search remembers of its failures, and where that lets it stop.
#pragma once

#include "match/search/budget.hpp"
#include "match/search/failure_memo.hpp"
#include "match/search/frame.hpp"

namespace spectre {

class Failures {
 public:
  using Key = std::optional<FailureMemo::Key>;

  explicit Failures(Workspace& work) : work_(work) {}

  bool empty() const { return memo_.empty() && dead_.empty(); }
  // None is known after this row.
  Row reach() const { return memo_.furthest(); }
  bool uses_signatures() const { return uses_signatures_; }

  void clear();
  // For a window with another end.
  void restart(Row first) {
    clear();
    since_ = {first, work_.meter.steps()};
  }
  // Forgets what does not hold for the new attempt.
  void begin(bool is_renumbered);
  void on_consumed(Row last) { memo_.forget_before(last); }
  // Signatures cost more than most searches do, so they wait until the search repeats itself.
  void review(const Budget& budget) {
    uses_signatures_ |= budget.is_worse_than_linear_since(since_);
  }
  void fit_beside(size_t bytes);

  // Of a frame, as it stands after its last bound row.
  bool is_known(const Frame& frame) { return frame.last <= reach() && look_up(frame); }
  void remember(const Frame& frame);
  // For a frame that is given up, with all of its rows.
  void remember_entry(const Frame& frame) {
    if (!work_.prepared.monotone || frame.role != Frame::Role::Entered) return;
    dead_.add(frame.state->id, frame.first);
  }

  // A key that serves for every row of the frame's run, and the failures under it.
  Key key_of_run(const Frame& frame);
  Mask known(FailureMemo::Key key, Word word, Mask rows) {
    rows &= memo_.failed(key, word);
    was_met_ |= rows != 0;
    return rows;
  }
  void remember(FailureMemo::Key key, Word word, Mask rows) { memo_.add(key, word, rows); }

  bool is_dead(const Option& option, Row from) const {
    return !option.repeats && dead_.is_dead(option.state->id, from);
  }
  bool has_no_way_out(const Frame& frame, const Menu& menu);
  bool rule_out_starts_from(Row row);

 private:
  static constexpr int64_t kFirstRest = 16;

  void weigh_signatures();
  Key key_of(const Frame& frame);
  bool look_up(const Frame& frame);

  Workspace& work_;
  FailureMemo memo_;
  DeadStates dead_;
  Budget::Mark since_;  // When the signatures that could be met again began.
  bool uses_signatures_ = false;
  bool was_met_ = false;  // Some failure, in this attempt.
  int vain_attempts_ = 0;
  int64_t attempts_of_rest_ = 0, next_rest_ = kFirstRest;
  std::vector<int64_t> signature_;
};

}  // namespace spectre
