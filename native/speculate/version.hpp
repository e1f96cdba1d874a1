// A window version: a run of consecutive windows, evaluated under an assumption about what the
// earlier windows consume and skip. Its windows see each other's consumption.
//
// A window's result is *valid* under an assumption if no row that it used is consumed, and every
// row that it missed is. When the assumption changes and some result is not valid, the version
// rolls back to its start; on the way forward it keeps each result that is valid by then.
#pragma once

#include <utility>

#include "speculate/completion_model.hpp"
#include "speculate/results.hpp"
#include "speculate/settings.hpp"

namespace spectre {

// What some windows do to later ones.
struct Effect {
  std::vector<RowMask> consumed;
  Carry carry;
  Row reach = 0;  // It changes no window from this row on.

  void clear() {
    consumed.clear();
    carry = {};
    reach = 0;
  }
};

// A partial match, with the effect that it would have by now.
//
// Where windows contend and have several starts, one group stands for the window's next match from
// whichever start, and so is open even before it has a row.
struct Group {
  struct Id {
    Row row = kNoRow;
    size_t matches_before = 0;

    bool operator==(const Id&) const = default;
  } id;
  Outlook outlook;
  Effect effect;
  int64_t words_sampled = 0;
  bool may_matter = false;  // To a later version, ...
  Row next_opening = 0;     // ... none of whose windows opens before this row.
};

// What a version has done since it last published.
struct Slice {
  int64_t steps = 0;
  int64_t rows_visited = 0;
  int64_t rollbacks = 0;
  bool changed_matches = false;
  // Most of the results that it had published as final were wrong.
  bool was_mostly_wrong = false;
};

class Version {
 public:
  Version(const Prepared& prepared, ConsumedSet& consumed, const SpeculationSettings& settings,
          Interrupt& interrupt);

  // The windows whose first rows are in `rows`.
  void assign(Extent partition, Extent rows);
  Extent rows() const { return rows_; }

  // Fill this in, and then call `assume`. It is *certain* if it is the true state.
  Effect& next_assumption() { return assumption_; }
  void assume(bool certain);
  bool is_certain() const { return certain_; }

  // Checks the results against a new assumption, and rolls back unless all are valid.
  void reconcile();

  // Until told otherwise, it looks at no row from this one on.
  void keep_before(Row row) { pace_ = row; }
  // The first row that it has not looked at in its open window, or kNoRow if none is open.
  Row horizon() const { return open_ ? horizon_ : kNoRow; }
  bool has_begun() const {
    return finished_ || !results_.entries.empty() || (open_ && horizon_ > open_->id.first);
  }

  // Reconciles, and works for a slice. Only a certain version throws the errors that it meets.
  void work();
  const Slice& slice() const { return slice_; }
  Slice take_slice() { return std::exchange(slice_, {}); }
  bool is_finished() const { return finished_; }
  void cancel() { matcher_.search().meter().set_cancelled(true); }

  void describe_matches(Effect& effect) const;
  bool describe_group(Group& group);
  bool has_completed(Group::Id group) const;

  const Results& results() const { return results_; }
  std::span<const Observation> observations() const { return observations_; }
  int64_t longest_window() const { return longest_window_; }
  size_t bytes() const { return results_.bytes() + previous_.bytes() + view_.bytes(); }

 private:
  static constexpr int64_t kMostSamples = 32;

  void apply_assumption();
  bool is_valid(const Results& results, size_t entry, bool follows_same_entries) const;
  bool holds(std::span<const Dependence> trace, bool used_rows_matter) const;
  bool replay();
  void carry_over(const Results& results, size_t entry);
  void roll_back();

  bool open_next_window();
  bool adopt(WindowId id);
  bool advance_window();
  struct Progress {
    Group::Id id;
    int64_t rows_needed;
  };

  void observe(std::optional<Progress> before, Extent slice, int64_t live, size_t matches_before,
               bool ended);
  bool groups_by_window() const {
    return prepared_.windows_contend && !prepared_.plan.window.anchored();
  }
  bool has_partial_match();
  std::optional<Progress> progress();
  int64_t live_rows(Extent rows) const;
  void close_window(bool undecided, bool raised);
  void add_effect(std::span<const Span> spans, Effect& effect) const;
  int64_t steps() { return matcher_.search().meter().steps(); }

  const Prepared& prepared_;
  const SpeculationSettings& settings_;
  View view_;
  Splitter splitter_;
  WindowMatcher matcher_;

  Extent partition_, rows_;
  Effect assumption_;
  bool assumption_is_new_ = false;
  bool certain_ = false;

  Results results_;
  Carry entry_;  // Before its first window.
  Carry carry_;
  WindowId cursor_;
  bool stopped_ = false;  // By an error, or by a window that holds back the later ones.
  bool finished_ = false;

  Results previous_;  // From before the last rollback.
  size_t next_previous_ = 0;
  size_t adopted_ = 0;
  bool deviated_ = false;
  bool had_finished_ = false;

  std::optional<Results::Entry> open_;
  Row horizon_ = 0;
  Row pace_ = kEndless;
  int64_t stride_;
  int64_t unvisited_rows_ = 0;  // Still to pay for, in windows that are matched already.
  std::vector<Observation> observations_;
  int64_t longest_window_ = 0;
  Slice slice_;
};

}  // namespace spectre
