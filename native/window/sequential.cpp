#include "window/sequential.hpp"

namespace spectre {

Row Sequential::run(PartitionState& state, Extent rows, int64_t most_steps) {
  Meter& meter = matcher_.search().meter();
  const int64_t steps_before = meter.steps();
  const bool skips_starved = state.prepared.hopeful && state.prepared.plan.consumes;
  Row stopped_at = rows.end;
  for (WindowId from{rows.begin, 0}; !state.blocked_at;) {
    from = std::max(from, WindowId{state.carry.next_start, 0});
    const std::optional<WindowId> id = splitter_.next(state.partition, from, rows.end);
    if (!id) break;
    if (id->ordinal == 0 && meter.steps() - steps_before >= most_steps) {
      stopped_at = id->first;
      break;
    }
    from = id->successor();
    const int64_t matches_before = state.carry.matches;
    evaluate(state, *id);
    if (!skips_starved || state.carry.matches != matches_before) continue;
    const Extent starved{id->first + 1,
                         std::min(rows.end, first_that_may_end(state, id->first + 1))};
    state.stats.groups_created += count_rows(
        starved, [&](Word word) { return state.prepared.starts[word] & ~state.consumed[word]; });
    from = {starved.end, 0};
  }
  state.stats.steps += meter.steps() - steps_before;
  return stopped_at;
}

// Where earlier matches have taken all rows of the last link, windows fail until one reaches the
// next.
Row Sequential::first_that_may_end(const PartitionState& state, Row from) {
  const HopefulStarts& hopeful = *state.prepared.hopeful;
  const Mask* gate = state.prepared.conditions[hopeful.last_link].gate;
  GateScan& gates = search().probe().gates();
  const Row end = state.partition.end;
  const Word words = words_for(end);
  for (Word word = word_of(from); (word = gates.next_word(hopeful.last_link, word, words)) < words;
       ++word) {
    if (const Mask left = gate[word] & ~state.consumed[word] & lanes_within(word, from, end))
      return hopeful.reach.first_of({from, lowest_row(word, left)}, lowest_row(word, left));
  }
  return end;
}

}  // namespace spectre
