#include "run/rules/hopeless_starts.hpp"

namespace spectre {
namespace {

// A search that is bound to fail must still be made if it may raise, or if rows may yet come.
const int64_t* times_to_go_by(const Prepared& rule) {
  const WindowPlan& window = rule.plan.window;
  const bool suits = rule.accelerators.lookahead && !rule.may_raise && !rule.table.open &&
                     window.anchored() && window.measure == WindowPlan::Measure::Distance &&
                     !window.has_deadlines() && rule.table.has_sound_times;
  if (!suits || rule.table.rows == 0 || rule.table.rows > std::numeric_limits<int>::max())
    return nullptr;
  const Column& times = rule.table.columns[rule.plan.order_by[0].column];
  if (times.kind() != Kind::Int) return nullptr;
  return static_cast<const int64_t*>(times.in_place(0, static_cast<int>(rule.table.rows)));
}

// If the gate's next row lies in another partition, the start is hopeless, so either answer is
// safe.
void keep_within_reach(const Bitmap& starts, const Mask* gate, Word words, const int64_t* times,
                       uint64_t reach) {
  Row later = kNoRow;  // The gate's first row after this word.
  for (Word word = words; word-- > 0;) {
    Mask kept = 0;
    for_each_lane(starts[word], [&](int lane) {
      const Row start = first_row(word) + lane;
      const Mask ahead = gate[word] >> lane;
      const Row next = ahead != 0 ? start + std::countr_zero(ahead) : later;
      if (next == kNoRow) return;
      kept |= Mask{uint64_t(times[next]) - uint64_t(times[start]) <= reach} << lane;
    });
    starts[word] = kept;
    if (gate[word] != 0) later = lowest_row(word, gate[word]);
  }
}

}  // namespace

Bitmap without_hopeless_starts(const Prepared& rule) {
  constexpr size_t kMostVariables = 4;
  const int64_t* times = times_to_go_by(rule);
  if (!times) return {};
  const WindowPlan& window = rule.plan.window;
  const auto reach = static_cast<uint64_t>(std::min<Wide>(window.size.exact / window.scale, kAll));
  const Word words = words_for(rule.table.rows);
  Bitmap starts(rule.table.rows);
  for (Word word = 0; word < words; ++word)
    starts[word] = rule.starts[word] & lanes_within(word, 0, rule.table.rows);
  std::set<const Mask*> used{rule.starts};
  for (const VariableId variable : rule.code.required_variables()) {
    const Mask* gate = rule.conditions[variable].gate;
    if (used.size() <= kMostVariables && used.insert(gate).second)
      keep_within_reach(starts, gate, words, times, reach);
  }
  return starts;
}

}  // namespace spectre
