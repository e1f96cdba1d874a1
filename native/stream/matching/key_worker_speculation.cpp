// The speculative runtime takes a key up to its first undecided window, which is left to the
// worker.
#include "stream/matching/key_worker.hpp"
#include "stream/storage/row_order.hpp"

namespace spectre {

// A row before which only windows open that no later row can change. They end in the order in which
// they open.
Row KeyWorker::settled_until(Row from) {
  if (!plan_.window.closes_in_order()) return from;
  const Row unsettled = end_of_prefix({from, partition_.end}, [&](Row row) {
    const std::optional<WindowId> id = splitter_.next(partition_, {row, 0}, partition_.end);
    if (!id) return false;
    const Window window = splitter_.window(partition_, *id);
    return !window.open && window.end + context_.plan.lookahead <= partition_.end;
  });
  return std::max(from, unsettled - 1);  // Only the first window of that row was looked at.
}

void KeyWorker::speculate(Row from, const Effort& effort) {
  Progress& progress = key_->progress;
  // The matches of an anchored window can be told from the others', and taken back.
  const Extent rows{from, plan_.window.anchored() ? partition_.end : settled_until(from)};
  // A period's number is that of its match in the window, which a worker alone keeps.
  if (rows.size() == 0 || plan_.window.periods > 1) return;
  MatchList found;
  PartitionState state{context_.prepared, context_.consumed, found, stats, partition_};
  state.carry.matches = progress.matches;
  try {
    SpeculationSettings settings = effort.settings;
    settings.experience = &context_.experience;
    Scheduler scheduler({&state, 1}, settings, nullptr, context_.interrupt);
    const auto run = effort.strategy == Strategy::Auto ? run_adaptively : run_speculatively;
    decision = run({&state, 1}, rows, scheduler, effort.team);
  } catch (...) {
    note_consumed(found.spans(0, found.size()));
    throw;
  }
  note_consumed(found.spans(0, found.size()));

  const auto match_at = [&](size_t i) { return numbered(found.start(i), found.spans(i), i); };
  std::optional<Row> undecided = state.blocked_at;
  size_t kept = found.size();
  if (plan_.window.anchored()) {
    for (size_t i = 0; i < found.size() && found.start(i) < undecided.value_or(kEndless); ++i) {
      if (!writer_.is_decided(match_at(i))) undecided = found.start(i);
    }
    while (kept > 0 && found.start(kept - 1) >= undecided.value_or(kEndless)) --kept;
  }
  context_.prepared.for_each_consumed(found.spans(kept, found.size()), [&](Word word, Mask bits) {
    context_.consumed.remove(word, bits);
  });
  for (size_t i = 0; i < kept; ++i) write(match_at(i));
  if (context_.plan.numbers_matches) progress.matches += static_cast<int64_t>(kept);
  progress.next =
      key_->counted({undecided.value_or(std::max(rows.end, state.carry.next_start)), 0});
  attempts_.idle().reset();
  first_row_.enter(partition_, key_->index());
}

}  // namespace spectre
