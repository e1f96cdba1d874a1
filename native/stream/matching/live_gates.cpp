#include "stream/matching/live_gates.hpp"

#include <utility>

namespace spectre {
namespace {

// Two keys, on two workers, can share a word.
void write_lanes(const Bitmap& bitmap, RowMask block, Mask bits) {
  const std::atomic_ref word(bitmap[block.word]);
  if (block.bits == kAll) return word.store(bits, std::memory_order_relaxed);
  const Mask changed = (word.load(std::memory_order_relaxed) ^ bits) & block.bits;
  if (changed != 0) word.fetch_xor(changed, std::memory_order_relaxed);
}

}  // namespace

LiveGates::LiveGates(Prepared& prepared)
    : prepared_(prepared), program_(prepared.compile(list_filters(), Shape::Block)) {
  for (const VariableId variable : prepared.code.first_variables()) {
    filter_of_[variable]->starts = true;
  }
  resize();
}

std::vector<NodeId> LiveGates::list_filters() {
  std::map<std::pair<NodeId, bool>, Filter*> known;
  std::vector<NodeId> nodes;
  for (const ConditionPlan& condition : prepared_.plan.conditions) {
    Filter*& filter = known[{condition.filter, condition.residual_can_fail}];
    if (!filter) {
      filter = &filters_.emplace_back(condition.filter, condition.residual_can_fail);
      nodes.push_back(condition.filter);
    }
    filter_of_.push_back(filter);
  }
  return nodes;
}

bool LiveGates::resize() {
  if (std::exchange(size_, prepared_.table.rows) == prepared_.table.rows) return false;
  for (Filter& filter : filters_) {
    filter.rows = Bitmap(size_);
    filter.doubt = Bitmap(size_);
  }
  starts_ = Bitmap(size_);
  prepared_.starts = starts_.data();
  for (size_t i = 0; i < filter_of_.size(); ++i) {
    Condition& condition = prepared_.conditions[i];
    condition.filter = condition.gate = filter_of_[i]->rows.data();
    if (condition.doubt) condition.doubt = filter_of_[i]->doubt.data();
  }
  return true;
}

void LiveGates::compute(Evaluator& evaluator, RowMask block) {
  evaluator.run_on_rows(first_row(block.word), block.bits);
  Mask starts = prepared_.code.fewest_rows() == 0 ? kAll : 0;
  size_t index = 0;
  for (Filter& filter : filters_) {
    const Register& result = evaluator.result(index++);
    const Mask doubt = (result.failed | (filter.null_is_doubt ? result.nulls : 0)) & block.bits;
    write_lanes(filter.rows, block, result.is_true() | doubt);
    write_lanes(filter.doubt, block, doubt);
    if (doubt != 0) filter.has_doubt.store(true, std::memory_order_relaxed);
    if (filter.starts) starts |= result.is_true() | doubt;
  }
  write_lanes(starts_, block, starts);
}

void LiveGates::compute(std::span<const Extent> rows, Team& team) {
  blocks_.clear();
  for (const Extent extent : rows) {
    for (Word word = word_of(extent.begin); first_row(word) < extent.end; ++word) {
      if (blocks_.empty() || blocks_.back().word != word) blocks_.push_back({word, 0});
      blocks_.back().bits |= lanes_within(word, extent.begin, extent.end);
    }
  }
  while (std::ssize(evaluators_) < team.size()) evaluators_.emplace_back(program_).run_on_inputs();
  constexpr size_t kBlocksPerTask = 1 << 10;
  team.for_each((blocks_.size() + kBlocksPerTask - 1) / kBlocksPerTask,
                [&](size_t task, int worker) {
                  const size_t end = std::min(blocks_.size(), (task + 1) * kBlocksPerTask);
                  for (size_t i = task * kBlocksPerTask; i < end; ++i) {
                    if (program_.works_by_row()) team.interrupt().check();
                    compute(evaluators_[worker], blocks_[i]);
                  }
                });
}

bool LiveGates::admit_doubts() {
  bool is_news = false;
  for (size_t i = 0; i < filter_of_.size(); ++i) {
    Condition& condition = prepared_.conditions[i];
    if (condition.doubt || !filter_of_[i]->has_doubt) continue;
    condition.doubt = filter_of_[i]->doubt.data();
    condition.whole.emplace(
        prepared_.compile({&prepared_.plan.conditions[i].whole, 1}, Shape::Single));
    is_news = condition.needs_evaluation = prepared_.may_raise = true;
    prepared_.monotone = false;
  }
  return is_news;
}

bool LiveGates::has_equalities() const {
  return std::ranges::any_of(prepared_.conditions, [](const Condition& condition) {
    return condition.match_key && !condition.doubt;
  });
}

void LiveGates::build_indexes(Row until, Team& team) {
  drop_indexes();
  for (VariableId variable = 0; variable < std::ssize(filter_of_); ++variable) {
    Condition& condition = prepared_.conditions[variable];
    if (!condition.match_key || condition.doubt) continue;
    condition.indexed_until = until;
    prepared_.build_index(variable, team);
  }
}

void LiveGates::drop_indexes() {
  for (Condition& condition : prepared_.conditions) condition.index.reset();
}

}  // namespace spectre
