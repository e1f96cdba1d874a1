#include "speculate/tree.hpp"

namespace spectre {

TreeNode& Tree::grow(TreeNode* parent, Edge edge, Extent rows) {
  if (spare_.empty()) {
    spare_.push_back(&nodes_.emplace_back(group_, settings_, interrupt_));
  }
  TreeNode& node = *spare_.back();
  spare_.pop_back();
  node.version.assign(state_.partition, rows);
  node.rows = rows;
  node.parent = parent;
  node.children = {};
  node.effect.clear(group_.size());
  node.is_split = node.has_begun = node.finished = node.held = node.dropped = false;
  node.horizon = kNoRow;
  node.seconds = 0;
  node.stale = true;
  node.survived.reset();
  node.forecasts = {};
  (parent ? parent->children[edge] : root_) = &node;
  ++state_.stats.versions_created;
  state_.stats.max_tree_size = std::max(state_.stats.max_tree_size, ++size_);
  return node;
}

void Tree::brief(TreeNode& node) {
  Effect& assumption = node.version.next_assumption();
  assumption.clear(group_.size());
  std::ranges::transform(group_, assumption.carries.begin(), &PartitionState::carry);
  const auto add = [&](const Effect& effect) {
    for (size_t rule = 0; rule < effect.carries.size(); ++rule) {
      Carry& carry = assumption.carries[rule];
      carry.next_start = std::max(carry.next_start, effect.carries[rule].next_start);
      carry.matches += effect.carries[rule].matches;
    }
    if (effect.reach <= node.rows.begin) return;
    assumption.consumed.insert(assumption.consumed.end(), effect.consumed.begin(),
                               effect.consumed.end());
  };
  for (const TreeNode* below = &node; below->parent; below = below->parent) {
    add(below->parent->effect);
    if (below->parent->children[kCompletion] == below) add(below->parent->group.effect);
    ++state_.stats.upkeep_visits;
  }
  state_.stats.upkeep_visits += std::ssize(assumption.consumed) / 8;
  node.version.assume(&node == root_);
  node.stale = false;
}

void Tree::publish(TreeNode& node) {
  const Slice slice = node.version.take_slice();
  state_.stats.rollbacks += slice.rollbacks;
  if (slice.rollbacks > 0) node.foreseen.reset();
  node.finished = node.version.is_finished();
  node.has_begun = node.version.has_begun();
  node.horizon = node.version.horizon();
  bytes_ -= std::exchange(node.bytes, node.version.bytes());
  bytes_ += node.bytes;
  // Repairing what was built on it would cost more than beginning again. But work on a sheet is
  // never lost.
  for (TreeNode*& child : node.children) {
    if (slice.was_mostly_wrong && child && !(slice.fills_sheet && child->held))
      drop(std::exchange(child, nullptr));
  }

  if (slice.changed_matches || node.finished) {
    const Row old_reach = node.effect.reach;
    old_carries_.swap(node.effect.carries);
    node.version.describe_matches(node.effect);
    state_.stats.upkeep_visits += std::ssize(node.effect.consumed);
    if (slice.changed_matches || !std::ranges::equal(old_carries_, node.effect.carries, {},
                                                     &Carry::next_start, &Carry::next_start)) {
      for (TreeNode* child : node.children)
        mark_stale(child, std::max(old_reach, node.effect.reach));
    }
  }

  if (node.is_split && node.forecast) node.forecasts.add(*node.forecast);
  const Group::Id old = node.group.id;
  const Row old_reach = node.is_split ? node.group.effect.reach : 0;
  const Row next_opening = node.group.next_opening;
  const bool is_open = node.version.describe_group(node.group);
  state_.stats.upkeep_visits +=
      is_open ? std::ssize(node.group.effect.consumed) + node.group.words_sampled : 0;
  if (node.is_split && !(is_open && node.group.id == old)) {
    mark_stale(node.children[kCompletion], old_reach);
    const bool is_harmless = node.effect.reach <= next_opening;
    end_split(node, node.version.has_completed(old) && !is_harmless ? kCompletion : kAbandon);
  }
  if (!is_open) return;
  // No split while the group is of no use to later windows: one child serves for both edges.
  if (!node.is_split && node.group.may_matter) {
    node.is_split = true;
    node.forecast.reset();
    node.foreseen.reset();
    node.forecasts = {};
    if (model_.probability(node.group.outlook) > 0.5) {
      std::swap(node.children[kAbandon], node.children[kCompletion]);
    }
  }
  mark_stale(node.children[kCompletion], std::max(old_reach, node.group.effect.reach));
}

// A lone child on the wrong edge is kept: its next check saves whatever the group did not touch.
void Tree::end_split(TreeNode& node, Edge right) {
  TreeNode* kept = node.children[right];
  TreeNode* other = node.children[1 - right];
  if (kept) {
    kept->survived = right;
    drop(other);
  }
  node.children = {kept ? kept : other, nullptr};
  node.is_split = false;
  node.outcome = right;
}

void Tree::mark_stale(TreeNode* node, Row reach) {
  if (!node || node->rows.begin >= reach) return;
  node->stale = true;
  ++state_.stats.upkeep_visits;
  for (TreeNode* child : node->children) mark_stale(child, reach);
}

void Tree::drop(TreeNode* node) {
  if (!node) return;
  for (TreeNode* child : node->children) drop(child);
  ++state_.stats.versions_dropped;
  state_.stats.dropped_seconds += node->seconds;
  remove(*node);
}

void Tree::remove(TreeNode& node) {
  --size_;
  bytes_ -= std::exchange(node.bytes, 0);
  ++state_.stats.upkeep_visits;
  if (!node.held) return recycle(node);
  node.dropped = true;
  node.version.cancel();
}

const Results* Tree::try_commit() {
  if (!root_ || root_->held || !root_->finished) return nullptr;
  TreeNode& node = *root_;
  if (!node.version.is_certain() && settings_.validate_commits) {
    brief(node);
    node.version.reconcile();
    state_.stats.upkeep_visits += std::ssize(node.version.results().traces) / 4;
    node.finished = node.version.is_finished();
    if (!node.finished) return nullptr;
  }
  commit(node.version.results());
  model_.learn(node.version.observations(), node.version.longest_window());
  if (Calibration* calibration = model_.calibration()) {
    calibration->review(node.forecasts, node.outcome == kCompletion);
  }
  state_.stats.commits_under_completion += node.survived == kCompletion;
  state_.stats.commits_under_abandon += node.survived == kAbandon;
  root_ = node.children[kAbandon];
  if (root_) root_->parent = nullptr;
  remove(node);
  return &node.version.results();
}

void Tree::commit(const Results& results) {
  results.for_each_turn([&](int rule, size_t begin, size_t end) {
    PartitionState& state = group_[rule];
    state.prepared.for_each_consumed(results.matches.spans(begin, end),
                                     [&](Word word, Mask rows) { state.consumed.add(word, rows); });
    state.matches.append(results.matches, begin, end);
    state.carry.matches += static_cast<int64_t>(end - begin);
  });
  for (const Results::Entry& entry : results.entries) {
    PartitionState& state = group_[entry.id.rule];
    state.carry.next_start = std::max(state.carry.next_start, entry.after.next_start);
    state.stats.groups_created += entry.groups_created;
    state.stats.groups_completed += entry.groups_completed;
    state.stats.steps += entry.steps;
    if (entry.undecided && state.prepared.plan.windows_wait) state_.blocked_at = entry.id.first;
  }
}

}  // namespace spectre
