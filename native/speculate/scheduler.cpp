#include "speculate/scheduler.hpp"

namespace spectre {
namespace {

// Enough work that a cycle is a small share of it, and little enough to repeat without regret.
constexpr int64_t kStepsPerVersion = 4096;
constexpr int64_t kLongestRun = 1 << 16;

}  // namespace

Scheduler::Scheduler(Stream& stream, const SpeculationSettings& settings,
                     std::unique_ptr<CompletionModel> model, Interrupt& interrupt)
    : stream_(stream),
      settings_(settings),
      model_(std::move(model)),
      tree_(stream, settings, *model_, interrupt),
      splitter_(stream.prepared),
      // Windows with one end can share their failures, which only a run of several shows.
      shortest_run_(stream.prepared.plan.window.measure == WindowPlan::Measure::None ? 4 : 1),
      run_length_(settings.windows_per_version > 0 ? settings.windows_per_version : shortest_run_) {
}

void Scheduler::begin(Extent rows, int workers) {
  rows_ = rows;
  workers_ = workers;
  cuts_.clear();
}

void Scheduler::abort() {
  tree_.drop_all();
  rows_.end = rows_.begin;
}

Scheduler::Assignment Scheduler::cycle(TreeNode* held) {
  ++stats().cycles;
  if (held) {
    held->held = false;
    if (held->dropped) {
      tree_.recycle(*std::exchange(held, nullptr));
    } else {
      tree_.publish(*held);
      if (held->is_split)
        fresh_group_ = {kNoRow, stream_.prepared.code.fewest_rows() - 1,
                        held->version.longest_window()};
    }
  }
  commit_ready();
  if (is_done()) return {};
  const Assignment assignment = choose(held);
  if (TreeNode* node = assignment.node) {
    const bool is_new_root = node == tree_.root() && !node->version.is_certain();
    if (node->stale || (is_new_root && settings_.validate_commits)) tree_.brief(*node);
    node->held = true;
  }
  return assignment;
}

void Scheduler::commit_ready() {
  while (const Ledger* committed = tree_.try_commit()) {
    rows_.begin = cuts_.front();
    cuts_.pop_front();
    adapt_run_length(*committed);
    if (stream_.blocked_at) abort();
  }
}

void Scheduler::adapt_run_length(const Ledger& committed) {
  if (settings_.windows_per_version > 0) return;
  int64_t steps = 1;
  for (const Ledger::Entry& entry : committed.entries) steps += entry.steps;
  // Every version pays anew for the failures that its first window leaves to the others.
  const bool first_pays_for_all = committed.entries.size() > 1 && committed.entries.back().leans &&
                                  committed.entries[0].steps > steps / 2;
  if (first_pays_for_all || steps < kStepsPerVersion / 2) {
    run_length_ = std::min(kLongestRun, run_length_ + (run_length_ + 1) / 2);
  } else if (steps > kStepsPerVersion * 3 / 2) {
    run_length_ = std::max(shortest_run_, run_length_ * 3 / 4);
  }
}

// The child of a version that has not yet reported cannot know of its group, and so is as good as
// one under the abandon edge.
double Scheduler::chance_of_no_effect(const TreeNode& node) const {
  if (node.is_split) return 1 - model_->probability(node.group.outlook);
  const bool expects_group = !node.has_reported && fresh_group_.rows_left > 0 && run_length_ == 1;
  return expects_group ? 1 - model_->probability(fresh_group_) : 1;
}

Scheduler::Assignment Scheduler::choose(TreeNode* current) {
  int ranked = 0, unheld = 0;
  bool stays = false;
  std::optional<Place> best;
  const auto node_at = [&](const Place& place) {
    return place.parent ? place.parent->children[place.edge] : tree_.root();
  };
  ranking_.walk({nullptr, kAbandon, 0}, [&](const Place& place, double probability, auto offer) {
    ++stats().upkeep_visits;
    TreeNode* node = node_at(place);
    if (node ? node->held || node->has_work() : may_grow(place)) {
      stats().survival_sum += probability;
      ++ranked;
      stays |= node && node == current;
      if (!(node && node->held) && unheld++ == 0) best = place;
    }
    if (node) {
      const double abandon = chance_of_no_effect(*node);
      offer({node, kAbandon, place.depth + 1}, abandon);
      if (node->is_split) offer({node, kCompletion, place.depth + 1}, 1 - abandon);
    }
    return ranked < workers_;
  });
  if (stays) return {current, unheld > 1};
  if (!best) return {};
  if (TreeNode* node = node_at(*best)) return {node, unheld > 1};
  return {&grow(*best), unheld > 1 || ranked < workers_};
}

bool Scheduler::may_grow(const Place& place) const {
  if (!place.parent) return true;
  const int64_t most = settings_.most_versions > 0 ? settings_.most_versions : 128 + 32 * workers_;
  return place.parent->rows.end < rows_.end && tree_.size() < most &&
         std::cmp_less(tree_.buffered_bytes(), settings_.most_buffered_bytes);
}

TreeNode& Scheduler::grow(const Place& place) {
  const Row from = place.parent ? place.parent->rows.end : rows_.begin;
  if (place.depth == cuts_.size()) {
    const Row unskipped = std::clamp(stream_.carry.next_start, from, rows_.end);
    cuts_.push_back(splitter_.skip(stream_.partition, unskipped, rows_.end, run_length_));
  }
  return tree_.grow(place.parent, place.edge, {from, cuts_[place.depth]});
}

}  // namespace spectre
