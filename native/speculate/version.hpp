// A window version: a run of consecutive windows, evaluated under an assumption about what the
// earlier windows consume and skip. Its windows see each other's consumption, and in a share group
// they are those of all the rules.
//
// A window's result is *valid* under an assumption if no row that it used is consumed, and every
// row that it missed is. When the assumption changes and some result is not valid, the version
// rolls back to its start; on the way forward it keeps each result that is valid by then.
#pragma once

#include <deque>
#include <utility>

#include "speculate/completion_model.hpp"
#include "speculate/results.hpp"
#include "speculate/settings.hpp"

namespace spectre {

// What some windows do to later ones.
struct Effect {
  std::vector<RowMask> consumed;
  std::vector<Carry> carries;  // By rule.
  Row reach = 0;               // It changes no window from this row on.

  void clear(size_t rules) {
    consumed.clear();
    carries.assign(rules, {});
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
    int rule = 0;

    bool operator==(const Id&) const = default;
  } id;
  Outlook outlook;
  Extent unseen;  // The rest of its window.
  Effect effect;
  int64_t words_sampled = 0;
  bool contends = false;    // Its rule's windows do.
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
  bool fills_sheet = false;
};

class Version {
 public:
  Version(GroupState group, const SpeculationSettings& settings, Interrupt& interrupt);

  // The windows whose first rows are in `rows`.
  void assign(Extent partition, Extent rows);
  void share(std::shared_ptr<HitSheet> sheet) { sheet_ = std::move(sheet); }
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
  void cancel() { set_cancelled(true); }

  void describe_matches(Effect& effect) const;
  bool describe_group(Group& group);
  bool has_completed(Group::Id group) const;

  const Results& results() const { return results_; }
  std::span<const Observation> observations() const { return observations_; }
  int64_t longest_window() const { return longest_window_; }
  size_t bytes() const { return results_.bytes() + previous_.bytes() + view_.bytes(); }

 private:
  static constexpr int64_t kMostSamples = 32;

  struct Rule {
    Rule(const Prepared& query, View& view, Interrupt& interrupt)
        : prepared(query), matcher(query, view, interrupt) {}

    const Prepared& prepared;
    WindowMatcher matcher;
    int64_t view_number = 0;  // Of the view in which it met the failures that it remembers.
  };

  void set_cancelled(bool cancelled);
  void apply_assumption();
  bool is_valid(const Results& results, size_t entry, bool follows_same_entries) const;
  bool holds(std::span<const Dependence> trace, bool used_rows_matter) const;
  bool replay();
  void carry_over(const Results& results, size_t entry);
  void roll_back();

  bool open_next_window();
  bool adopt(RuleWindow id);
  bool advance_window();
  struct Progress {
    Group::Id id;
    int64_t rows_needed;
  };

  void observe(std::optional<Progress> before, Extent slice, int64_t live, size_t matches_before,
               bool ended);
  static bool groups_by_window(const Prepared& rule) {
    return rule.windows_contend && !rule.plan.window.anchored();
  }
  bool has_partial_match();
  std::optional<Progress> progress();
  int64_t live_rows(Extent rows) const;
  void close_window(bool undecided, bool raised);
  void add_effect(int rule, std::span<const Span> spans, Effect& effect) const;

  const Prepared& prepared_of(int rule) const { return group_[rule].prepared; }
  // Those of the window that was opened last.
  const Prepared& prepared() const { return rule_->prepared; }
  WindowMatcher& matcher() const { return rule_->matcher; }

  const GroupState group_;  // Of which only what never changes is read.
  const SpeculationSettings& settings_;
  View view_;
  WindowQueue queue_;
  ConsumptionNews news_;
  std::deque<Rule> rules_;
  Rule* rule_ = nullptr;
  int64_t view_number_ = 0;  // Grows when rows come back, or go without a search being told.

  Extent partition_, rows_;
  std::shared_ptr<HitSheet> sheet_;
  Effect assumption_;
  bool assumption_is_new_ = false;
  bool certain_ = false;

  Results results_;
  std::vector<Carry> entry_;  // By rule, before its first window.
  std::vector<Carry> carries_;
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
