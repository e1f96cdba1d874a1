// The dependency tree of window versions. Its root holds the oldest uncommitted windows.
//
// A version has one child, until its open consumption group may change later windows. Then it has
// two: under the completion edge the later windows suppress the group's rows, under the abandon
// edge they see them. When the group ends, the wrong edge is cut. Children are made only when the
// scheduler asks for them.
//
// The tree is used under the scheduler's lock. A worker touches only the `version` of the node that
// it holds, and the tree touches that version only while nobody holds it.
#pragma once

#include <array>
#include <deque>

#include "speculate/version.hpp"
#include "window/sequential.hpp"

namespace spectre {

enum Edge { kAbandon, kCompletion };  // An only child hangs on the abandon edge.

struct TreeNode {
  template <class... Arguments>
  explicit TreeNode(Arguments&... arguments) : version(arguments...) {}

  Version version;
  Extent rows;
  TreeNode* parent = nullptr;
  std::array<TreeNode*, 2> children{};

  // As last published.
  Effect effect;
  Group group;
  bool is_split = false;
  bool has_begun = false;
  Row horizon = kNoRow;
  bool finished = false;
  size_t bytes = 0;
  double seconds = 0;  // That workers have spent on it.

  // For its latest split: the chance of the completion edge, as the model last gave it and before.
  std::optional<double> forecast;
  Forecasts forecasts;
  Edge outcome = kAbandon;
  // With foresight: where its group will complete, if earlier ones take all rows before `claimed`.
  struct Foreseen {
    Row claimed;
    std::optional<Row> end;
  };
  std::optional<Foreseen> foreseen;

  bool stale = true;      // What is above it has changed since its last check.
  int64_t ranked_in = 0;  // The last cycle that found it worth a worker.
  bool held = false;
  bool dropped = false;
  std::optional<Edge> survived;  // The edge that it hung on when its parent's group ended.

  bool has_work(Row pace) const { return finished ? stale : horizon < pace; }
};

class Tree {
 public:
  Tree(GroupState group, const SpeculationSettings& settings, CompletionModel& model,
       Interrupt& interrupt)
      : group_(group),
        state_(group[0]),
        settings_(settings),
        model_(model),
        interrupt_(interrupt) {}

  TreeNode* root() const { return root_; }
  int64_t size() const { return size_; }
  size_t buffered_bytes() const { return bytes_; }

  // Without a parent, the root.
  TreeNode& grow(TreeNode* parent, Edge edge, Extent rows);

  // Hands the version the effects of all that is above it.
  void brief(TreeNode& node);

  // Takes in what the version has done, splitting and cutting below it.
  void publish(TreeNode& node);

  // Validates a finished root against the true state. If it stands, commits it and returns its
  // results, which stays readable until the next version is grown.
  const Results* try_commit();

  // For a node that was dropped while a worker held it.
  void recycle(TreeNode& node) {
    node.version.share(nullptr);
    spare_.push_back(&node);
  }
  void drop_all() { drop(std::exchange(root_, nullptr)); }

 private:
  void end_split(TreeNode& node, Edge right);
  void mark_stale(TreeNode* node, Row reach);
  void drop(TreeNode* node);
  void remove(TreeNode& node);
  void commit(const Results& results);

  const GroupState group_;
  PartitionState& state_;  // The first rule's.
  const SpeculationSettings& settings_;
  CompletionModel& model_;
  Interrupt& interrupt_;
  std::deque<TreeNode> nodes_;
  std::vector<TreeNode*> spare_;
  std::vector<Carry> old_carries_;  // Kept for its memory.
  TreeNode* root_ = nullptr;
  int64_t size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace spectre
