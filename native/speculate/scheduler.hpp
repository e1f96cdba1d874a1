// Decides which version each worker runs. It knows neither threads nor clocks, so real workers and
// the simulator drive the very same code.
//
// There is no splitter thread. Between two slices a worker takes one *cycle*: it publishes its
// version, commits what is ready in window order, and looks at the k likeliest versions. If its own
// is among them it stays on it; otherwise it takes the best that nobody holds. A worker for
// which only too unlikely ones are left sleeps.
#pragma once

#include <memory>

#include "speculate/elasticity.hpp"
#include "speculate/experience.hpp"
#include "speculate/foresight.hpp"
#include "speculate/ranking.hpp"
#include "speculate/tree.hpp"

namespace spectre {

class Scheduler {
 public:
  struct Assignment {
    TreeNode* node = nullptr;  // Null if there is nothing to do for now.
    bool has_more = false;     // An idle worker would find work too.
  };

  // Without a `model`, it learns one, and goes on from the experience in the settings.
  Scheduler(GroupState group, const SpeculationSettings& settings,
            std::unique_ptr<CompletionModel> model, Interrupt& interrupt);
  ~Scheduler();

  // Takes on the windows whose first rows are in `rows`. The tree must be empty.
  void begin(Extent rows);
  void set_workers(int workers) { workers_ = workers; }
  // Takes on no windows beyond those that have versions already.
  void wind_down() { rows_.end = cuts_.empty() ? rows_.begin : cuts_.back().end; }
  void abort();

  // `held` is what the worker got from its last cycle, and has spent `seconds` on. Calls must not
  // overlap.
  Assignment cycle(TreeNode* held, double seconds);

  bool is_done() const { return rows_.begin >= rows_.end; }
  // The windows before this row are committed.
  Row committed_until() const { return rows_.begin; }
  Experience::Lessons& lessons() { return lessons_; }
  Stats& stats() const { return state_.stats; }
  const SpeculationSettings& settings() const { return settings_; }

 private:
  // A version, or the place where one could be made.
  struct Place {
    TreeNode* parent;
    Edge edge;
    size_t depth;
    // Under the completion edge of a group that contends with it, a version would lose whatever it
    // took ahead of that group. So it keeps behind, and expects the group to use up some rows.
    Row pace = kEndless;
    int64_t claimed_rows = 0;
    Row claimed_until = 0;  // With foresight.
  };

  // Of the versions at one depth.
  struct Cut {
    Row end;
    std::shared_ptr<HitSheet> sheet;
  };

  std::shared_ptr<HitSheet> take_sheet();
  void commit_ready();
  void adapt_run_length(const Results& committed);
  bool may_go_on(TreeNode* held);
  Assignment choose(TreeNode* current);
  bool may_grow(const Place& place) const;
  TreeNode& grow(const Place& place);
  double foresee(TreeNode& node, Row claimed) const;
  template <class Offer>
  void offer_children(TreeNode& node, const Place& place, Offer offer) const;

  const GroupState group_;
  PartitionState& state_;  // The first rule's.
  const SpeculationSettings& settings_;
  Experience* const experience_;
  Experience::Lessons lessons_;
  const std::unique_ptr<CompletionModel> given_model_;
  CompletionModel* const model_;
  Tree tree_;
  WindowQueue windows_;
  Ranking<Place> ranking_;
  int64_t ranked_in_ = 0;  // The cycle of the last ranking ...
  double taken_ = 0;       // ... and the sum of the probabilities that it gave workers to.
  Elasticity elasticity_;
  std::optional<Foresight> foresight_;
  Extent rows_;  // Not yet committed.
  std::deque<Cut> cuts_;
  std::vector<std::shared_ptr<HitSheet>> spare_sheets_;
  int workers_ = 1;
  int64_t shortest_run_;
  int64_t run_length_;
  bool expects_groups_ = false;  // The last version to begin had one open after its first slice.
};

}  // namespace spectre
