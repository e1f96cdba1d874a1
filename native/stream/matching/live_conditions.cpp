#include "stream/matching/live_conditions.hpp"

namespace spectre {
namespace {

bool can_be_indexed(const Condition& condition) { return condition.match_key && !condition.doubt; }

}  // namespace

bool LiveConditions::follow(std::span<const RowMask> blocks) {
  for (const RowMask block : blocks) prepared_.update_starts(block.word);
  if (!admit_doubts()) return false;
  drop_indexes();
  return true;
}

bool LiveConditions::admit_doubts() {
  bool is_news = false;
  for (size_t i = 0; i < prepared_.conditions.size(); ++i) {
    Condition& condition = prepared_.conditions[i];
    const ConditionPlan& given = prepared_.plan.conditions[i];
    if (condition.doubt || !condition.source->has_doubt) continue;
    condition.doubt = condition.source->doubt.data();
    condition.whole.emplace(prepared_.compile({&given.whole, 1}, Shape::Single));
    is_news = condition.needs_evaluation = prepared_.may_raise = true;
    prepared_.monotone = false;
  }
  return is_news;
}

void LiveConditions::expect(int64_t rows, Row until, Team& team) {
  stable_until_ = until;
  are_indexed_ = std::ranges::none_of(prepared_.conditions, can_be_indexed);
  if (!are_indexed_ && rows * 16 >= prepared_.table.rows) build_indexes(team);
}

bool LiveConditions::charge(int64_t steps, Team& team) {
  if (are_indexed_ || (steps_since_indexing_ += steps) * 8 < prepared_.table.rows) return false;
  build_indexes(team);
  return true;
}

// It takes a pass over the whole table.
void LiveConditions::build_indexes(Team& team) {
  drop_indexes();
  for (VariableId variable = 0; variable < std::ssize(prepared_.conditions); ++variable) {
    Condition& condition = prepared_.conditions[variable];
    if (!can_be_indexed(condition)) continue;
    condition.indexed_until = stable_until_;
    prepared_.build_index(variable, team);
  }
  are_indexed_ = true;
  steps_since_indexing_ = 0;
}

void LiveConditions::drop_indexes() {
  for (Condition& condition : prepared_.conditions) condition.index.reset();
}

}  // namespace spectre
