#include "stream/matching/live_conditions.hpp"

namespace spectre {

bool LiveConditions::follow(std::span<const RowMask> blocks) {
  for (const RowMask block : blocks) prepared_.update_starts(block.word);
  return admit_doubts();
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

void LiveConditions::expect(int64_t rows, Team& team) {
  for (VariableId variable = 0; variable < std::ssize(prepared_.conditions); ++variable) {
    prepared_.conditions[variable].index.reset();
    if (rows * 16 >= prepared_.table.rows) prepared_.build_index(variable, team);
  }
}

}  // namespace spectre
