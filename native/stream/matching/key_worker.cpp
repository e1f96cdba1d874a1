#include "stream/matching/key_worker.hpp"

#include <utility>

#include "output/unmatched.hpp"

namespace spectre {
namespace {

// Either takes a few microseconds to repeat.
constexpr int64_t kDearSteps = 128;
constexpr int64_t kDearRows = 1 << 15;
constexpr size_t kMostSpares = 32;

}  // namespace

void DeleteAttempt::operator()(Attempt* attempt) const { std::default_delete<Attempt>()(attempt); }

KeyWorker::KeyWorker(const Context& context)
    : context_(context),
      plan_(context.prepared.plan),
      writer_(context.prepared, context.measures, context.interrupt),
      idle_(fresh_attempt()) {}

AttemptPointer KeyWorker::fresh_attempt() {
  if (spares_.empty()) {
    return AttemptPointer(new Attempt(context_.prepared, context_.consumed, context_.interrupt));
  }
  AttemptPointer attempt = std::move(spares_.back());
  spares_.pop_back();
  attempt->reset();
  return attempt;
}

void KeyWorker::advance(Key& key, Row first_new, const Effort* effort) {
  key_ = &key;
  partition_ = key.partition();
  idle_->reset();
  Progress& progress = key.progress;
  const Row frontier = progress.frontier();
  pursue_open_windows(can_be_awaited({key.placed(first_new), partition_.end}));
  open_windows(effort);
  if (!context_.prepared.table.open && !progress.open.empty()) {
    throw std::logic_error("a window is undecided at the end of the input");
  }
  write_unmatched(key.placed(progress.frontier()));
  const Extent passed{key.placed(frontier), key.placed(progress.frontier())};
  if (passed.size() == 0) return;
  stats.windows = saturating_add(stats.windows, idle_->splitter().count(partition_, passed));
}

// Where rows may be skipped, one that passes no gate is as good as none.
bool KeyWorker::can_be_awaited(Extent rows) const {
  if (plan_.contiguous || context_.plan.lookahead > 0 || key_->progress.open.size() < 2)
    return true;
  return std::ranges::any_of(context_.plan.awaited, [&](int condition) {
    const Mask* gate = context_.prepared.conditions[condition].gate;
    return find_first(rows.begin, rows.end, [&](Word word) { return gate[word]; }) < rows.end;
  });
}

// Without news, only windows that have closed can change, and these come first.
void KeyWorker::pursue_open_windows(bool has_news) {
  std::vector<OpenWindow>& open = key_->progress.open;
  std::vector<Suspension>& suspensions = key_->suspensions;
  suspensions.resize(open.size());
  size_t kept = 0, next = 0;
  for (; next < open.size(); ++next) {
    if (!has_news && idle_->splitter().window(partition_, key_->placed(open[next].id)).open) break;
    if (pursue(open[next], suspensions[next])) continue;
    open[kept] = open[next];
    std::swap(suspensions[kept++], suspensions[next]);
  }
  open.erase(open.begin() + kept, open.begin() + next);
  suspensions.erase(suspensions.begin() + kept, suspensions.begin() + next);
}

void KeyWorker::open_windows(const Effort* effort) {
  Progress& progress = key_->progress;
  while (progress.open.empty() || !context_.plan.options.windows_wait) {
    const std::optional<WindowId> id =
        idle_->splitter().next(partition_, key_->placed(progress.next), partition_.end);
    if (!id) {
      progress.next = {progress.rows, 0};
      return;
    }
    if (effort && id->ordinal == 0) {
      speculate(id->first, *std::exchange(effort, nullptr));
      continue;
    }
    progress.next = key_->counted(id->successor());
    if (plan_.window.anchored() && context_.consumed.contains(id->first)) continue;
    OpenWindow window{key_->counted(*id)};
    Suspension suspension;
    const int64_t steps_before = idle_->steps();
    if (pursue(window, suspension)) {
      if (context_.charge && context_.charge(idle_->steps() - steps_before)) idle_->reset();
      continue;
    }
    key_->suspensions.push_back(std::move(suspension));
    progress.open.push_back(window);
  }
}

// Returns whether the window is done with.
bool KeyWorker::pursue(OpenWindow& window, Suspension& suspension) {
  if (suspension.attempt && !suspension.attempt->resume(partition_)) {
    std::exchange(suspension.attempt, nullptr)->abandon();
  }
  Attempt& attempt = suspension.attempt ? *suspension.attempt : *idle_;
  if (!suspension.attempt) {
    attempt.begin(partition_, key_->placed(window.id), key_->progress.matches);
  }
  const int64_t steps_before = attempt.steps();
  try {
    attempt.matcher().search().meter().tick();
    const bool is_finished = attempt.advance();
    if (!report(window, attempt) || !is_finished) {
      suspend(suspension, attempt.steps() - steps_before);
      return false;
    }
    finish(window, attempt);
  } catch (...) {
    attempt.abandon();
    throw;
  }
  if (suspension.attempt && spares_.size() < kMostSpares) {
    spares_.push_back(std::move(suspension.attempt));
  }
  return true;
}

// Returns whether all of the window's matches so far have come out.
bool KeyWorker::report(OpenWindow& window, Attempt& attempt) {
  for (int64_t& next = window.reported; next < attempt.matches(); ++next) {
    const Writer::Match match = numbered(attempt.start(next), attempt.spans(next), next);
    if (!writer_.is_decided(match)) return false;
    write(match);
  }
  attempt.forget_matches();
  return true;
}

void KeyWorker::finish(const OpenWindow& window, Attempt& attempt) {
  note_consumed(attempt.spans());
  Progress& progress = key_->progress;
  if (context_.plan.numbers_matches) progress.matches += window.reported;
  if (const Row start = attempt.matcher().carry().next_start; start > 0) {
    progress.next = std::max(progress.next, key_->counted({start, 0}));
  }
  stats.groups_created += attempt.matcher().groups_created();
  stats.groups_completed += attempt.matcher().groups_completed();
}

void KeyWorker::suspend(Suspension& suspension, int64_t steps) {
  if (suspension.attempt) return;
  suspension.steps_repeated += steps;
  const bool is_dear = steps > kDearSteps || idle_->matcher().window().rows().size() > kDearRows;
  if (is_dear || (context_.has_memory_to_spare && suspension.steps_repeated > 2 * kDearSteps)) {
    suspension.attempt = std::exchange(idle_, fresh_attempt());
  } else {
    idle_->abandon();
  }
}

Writer::Match KeyWorker::numbered(Row start, std::span<const Span> spans, int64_t index) const {
  return {start, spans, partition_, key_->progress.matches + index + 1};
}

void KeyWorker::write(const Writer::Match& match) {
  write_unmatched(match.start);
  writer_.write(match);
  ++stats.matches;
  if (plan_.rows != RowsPerMatch::AllWithUnmatched) return;
  const Row last = match.spans.empty() ? match.start : match.spans.back().last();
  key_->progress.covered = std::max(key_->progress.covered, last + 1 - key_->origin);
}

void KeyWorker::write_unmatched(Row until) {
  if (plan_.rows != RowsPerMatch::AllWithUnmatched) return;
  for (Row& covered = key_->progress.covered; key_->placed(covered) < until;) {
    const Row row = key_->placed(covered);
    const Span span{word_of(row), lanes_within(word_of(row), row, until), {kUnmatched, false}};
    writer_.write({row, {&span, 1}, partition_, 0});
    covered += std::popcount(span.bits);
  }
}

Time KeyWorker::next_closing(const Key& key, Time watermark) {
  for (const OpenWindow& window : key.progress.open) {
    const Time closing = context_.plan.time_reaching(
        idle_->splitter().closing(key.partition(), key.placed(window.id)));
    if (closing > watermark) return closing;
  }
  return kEndOfTime;
}

void KeyWorker::note_consumed(std::span<const Span> spans) {
  context_.prepared.for_each_consumed(
      spans, [&](Word word, Mask rows) { consumed_.push_back({word, rows}); });
}

void KeyWorker::commit() { consumed_.clear(); }

void KeyWorker::roll_back() {
  for (const auto [word, rows] : consumed_) context_.consumed.remove(word, rows);
  consumed_.clear();
}

}  // namespace spectre
