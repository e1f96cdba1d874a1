#include "stream/rules/matchers/marked_gates.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerMarked = 8;

}  // namespace

MarkedGates::MarkedGates(Input& input, const Edition& edition)
    : table_(input.table), kernels_(input.kernels) {
  const Plan& plan = edition.plan.plan;
  std::vector<NodeId> filters;
  for (Gate* gate : input.gates()) {
    const Node& filter = plan.graph.nodes[gate->filter.node];
    if (filter.op == Op::Constant) {
      if (!filter.constant.present() || !filter.constant.boolean) return;
      open_.push_back(gate);
      continue;
    }
    const auto user = std::ranges::find(plan.conditions, gate->filter, &ConditionPlan::gate);
    marks_.push_back(edition.marks.at(user - plan.conditions.begin()));
    tested_.push_back(gate);
    filters.push_back(gate->filter.node);
  }
  if (std::ranges::any_of(plan.graph.reachable(filters), &Node::sees_order)) return;
  evaluator_.emplace(program_.emplace(input.compile(filters, Shape::Gather)));
}

std::optional<std::span<const RowMask>> MarkedGates::compute(Extent rows, const Store& store,
                                                             Row base, Interrupt& interrupt) {
  if (!program_) return std::nullopt;
  const Mask* lacking = store.marks_lacking(base);
  const size_t most =
      program_->works_by_row() ? kEndless : kLanes + rows.size() / kLeastRowsPerMarked;
  marked_.clear();
  blocks_.clear();
  for (Word word = word_of(rows.begin); first_row(word) < rows.end; ++word) {
    Mask lanes = 0;
    for (const Mask mark : marks_) lanes |= kernels_.lanes_without(lacking + first_row(word), mark);
    blocks_.push_back({word, lanes_within(word, rows.begin, rows.end)});
    for_each_lane(lanes & blocks_.back().bits,
                  [&](int lane) { marked_.push_back(first_row(word) + lane); });
    if (marked_.size() > most) return std::nullopt;
  }
  for (const auto [word, lanes] : blocks_) {
    for (Gate* gate : open_) gate->rows[word] |= lanes;
    for (Gate* gate : tested_) {
      gate->rows[word] &= ~lanes;
      if (gate->has_doubt) gate->doubt[word] &= ~lanes;
    }
  }
  for (size_t done = 0; done < marked_.size(); done += kLanes) {
    if (program_->works_by_row()) interrupt.check();
    test(std::span(marked_).subspan(done, std::min<size_t>(kLanes, marked_.size() - done)));
  }
  return blocks_;
}

void MarkedGates::test(std::span<const RowIndex> rows) {
  for (const int input : program_->inputs()) {
    Register& target = (*evaluator_)[input];
    const Column& column = table_.columns[program_->instructions()[input].node->column];
    static_cast<Block&>(target) = column.gather(rows, target.storage);
  }
  const Mask lanes = first_lanes(std::ssize(rows));
  evaluator_->run_on_inputs(lanes);
  for (size_t index = 0; index < tested_.size(); ++index) {
    Gate& gate = *tested_[index];
    const auto [passing, doubt] = gate.read(evaluator_->result(index), lanes);
    for_each_lane(passing, [&](int lane) { gate.rows.set(rows[lane]); });
    for_each_lane(doubt, [&](int lane) { gate.doubt.set(rows[lane]); });
  }
}

}  // namespace spectre
