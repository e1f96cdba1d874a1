#include "stream/matching/key_worker.hpp"

#include <utility>

#include "output/unmatched.hpp"
#include "stream/matching/quiet_periods.hpp"

namespace spectre {

void DeleteAttempt::operator()(Attempt* attempt) const { std::default_delete<Attempt>()(attempt); }

KeyWorker::KeyWorker(const Context& context)
    : context_(context),
      plan_(context.prepared.plan),
      writer_(context.prepared, context.measures, context.interrupt),
      splitter_(context.prepared),
      attempts_(context.prepared, context.consumed, context.interrupt),
      first_row_(context.prepared, context.consumed, context.interrupt),
      shortfall_(context.prepared, first_row_),
      wakeups_(context.plan, context.prepared, first_row_),
      claims_(context.plan, context.prepared, first_row_) {}

void KeyWorker::begin_push(int64_t spare_bytes) {
  writer_.on_new_rows();
  attempts_.spare_bytes = spare_bytes;
  sighted.clear();
}

void KeyWorker::advance(Key& key, Row first_new, const Effort* effort, Turn turn) {
  key_ = &key;
  partition_ = key.partition();
  splitter_.forget_rows();
  shortfall_.forget_rows();
  attempts_.idle().reset();
  Progress& progress = key.progress;
  const Row frontier = progress.frontier();
  key.pursuits.resize(progress.open.slots());
  claims_.begin(key);
  wakeups_.begin(key, {key.placed(first_new), partition_.end}, splitter_);
  pursue_open_windows();
  open_windows(first_new, effort, turn);
  wakeups_.end();
  if (!context_.prepared.table.open && !progress.open.empty()) {
    throw std::logic_error("a window is undecided at the end of the input");
  }
  write_unmatched(key.placed(progress.frontier()));
  const Extent passed{key.placed(frontier), key.placed(progress.frontier())};
  if (passed.size() == 0) return;
  stats.windows = saturating_add(stats.windows, splitter_.count(partition_, passed));
}

void KeyWorker::pursue_open_windows() {
  OpenWindows& open = key_->progress.open;
  while (const std::optional<size_t> slot = wakeups_.next_due()) {
    OpenWindow window = open[*slot];
    const bool is_finished = pursue(window, key_->pursuits[*slot], false);
    if (!is_finished && window == open[*slot]) continue;
    changes_.push_back({key_, *slot, std::exchange(open[*slot], window).reported});
    if (!is_finished && key_->agenda && plan_.window.periods > 1) wakeups_.await_deadline(window);
    if (!is_finished) continue;
    open.finish(*slot);
    if (plan_.overtaking != Overtaking::Never) wakeups_.release(window.id.first);
  }
}

void KeyWorker::open_windows(Row first_new, const Effort* effort, Turn turn) {
  Progress& progress = key_->progress;
  const Row end = std::min(progress.rows, turn.own_until);
  for (;;) {
    const bool may_depend = context_.plan.options.windows_wait && !progress.open.empty();
    if (may_depend && plan_.overtaking == Overtaking::Never) return;
    pass_quiet_rows(*key_, context_.plan, context_.prepared);
    const std::optional<WindowId> id =
        splitter_.next(partition_, key_->placed(progress.next), key_->placed(end));
    if (!id || key_->counted(*id).first >= turn.before) {
      progress.next = std::max(progress.next, id ? key_->counted(*id) : WindowId{end, 0});
      return;
    }
    if (effort && id->ordinal == 0 && !may_depend && !context_.forecasts) {
      speculate(id->first, *std::exchange(effort, nullptr));
      continue;
    }
    progress.next = key_->counted(id->successor());
    if (plan_.window.anchored() && context_.consumed.contains(id->first)) continue;
    OpenWindow window{key_->counted(*id)};
    Pursuit pursuit;
    if (pursue(window, pursuit, true)) continue;
    key_->pursuits.push_back(std::move(pursuit));
    progress.open.push_back(window);
    if (key_->agenda) wakeups_.await_deadline(window);
    if (wakeups_.add_agenda_if_busy(first_new)) claims_.move_to_agenda();
  }
}

// Returns whether the window is done with.
bool KeyWorker::pursue(OpenWindow& window, Pursuit& pursuit, bool is_new) {
  const OpenWindows& open = key_->progress.open;
  const bool leads = open.empty() || open.front().id == window.id;
  if (plan_.overtaking == Overtaking::ByTie && !leads && !pursuit.leads_its_tie) {
    if (hold(window.id, pursuit, claims_.rival_by_tie(window.id.first))) return false;
    pursuit.leads_its_tie = true;
  }
  if (!pursuit.attempt && falls_short(window.id, pursuit)) return false;

  const Window rows = splitter_.window(partition_, key_->placed(window.id));
  if (pursuit.attempt) {
    key_->attempt_bytes -= pursuit.attempt->bytes();
    if (!pursuit.attempt->resume(partition_, rows))
      abandon(*std::exchange(pursuit.attempt, nullptr));
  }
  Attempt& attempt = pursuit.attempt ? *pursuit.attempt : attempts_.idle();
  // Only the trace of a window that is first, and about to finish, is of no interest.
  const bool traces = plan_.overtaking == Overtaking::ByRows && (!leads || rows.open);
  if (!pursuit.attempt) attempt.begin(partition_, rows, key_->progress.matches, traces);
  attempt.matcher().search().probe().use(key_->index(), key_->origin);
  const int64_t steps_before = attempt.steps();
  Outcome outcome;
  try {
    outcome = evaluate(window, pursuit, attempt, leads);
  } catch (...) {
    attempt.abandon();
    throw;
  }
  const int64_t steps = attempt.steps() - steps_before;
  if (outcome == Outcome::Undecided &&
      (pursuit.attempt || attempts_.suspend(pursuit, steps, leads, !is_new))) {
    key_->attempt_bytes += attempt.bytes();
    return false;
  }
  if (outcome != Outcome::Finished) abandon(attempt);
  if (pursuit.attempt) attempts_.take_back(std::move(pursuit.attempt));
  return outcome == Outcome::Finished;
}

bool KeyWorker::falls_short(WindowId window, Pursuit& pursuit) {
  const bool is_alone = context_.plan.options.windows_wait && plan_.overtaking == Overtaking::Never;
  if (is_alone || !shortfall_.is_worth_a_look()) return false;
  const Window rows = splitter_.window(partition_, key_->placed(window));
  if (!rows.open || context_.consumed.contains(rows.id.first)) return false;
  if (shortfall_.is_one_run(rows.rows())) {
    if (key_->agenda) wakeups_.await_end_of_run(window);
    return true;
  }
  if (!shortfall_.exists(rows.rows(), prospect_)) return false;
  await_rows(window, pursuit, first_row_.after(rows.id.first), {});
  return true;
}

// What a window finds or raises means nothing, if an earlier one may yet take a row that it used.
KeyWorker::Outcome KeyWorker::evaluate(OpenWindow& window, Pursuit& pursuit, Attempt& attempt,
                                       bool leads) {
  const auto is_held = [&] {
    return !leads && plan_.overtaking == Overtaking::ByRows &&
           hold(window.id, pursuit, claims_.rival_by_rows(window.id.first, attempt.trace()));
  };
  bool is_finished = false;
  try {
    is_finished = attempt.advance();
  } catch (const DataError&) {
    if (is_held()) return Outcome::Held;
    throw;
  } catch (const LimitError&) {
    if (is_held()) return Outcome::Held;
    throw;
  }
  if (is_held()) return Outcome::Held;
  if (report(window, attempt) && is_finished) {
    finish(window, attempt);
    return Outcome::Finished;
  }
  if (key_->agenda || plan_.overtaking != Overtaking::Never) {
    attempt.matcher().find_prospect(prospect_);
    await_rows(window.id, pursuit, attempt.matcher().search().probe(), attempt.trace());
  }
  return Outcome::Undecided;
}

// Returns whether there is a rival, which the window then waits for.
bool KeyWorker::hold(WindowId window, Pursuit& pursuit, std::optional<Row> rival) {
  if (!rival) return false;
  if (key_->agenda) wakeups_.await_window(window, *rival);
  claim(window, pursuit, {});
  return true;
}

// Goes by `prospect_`.
void KeyWorker::await_rows(WindowId window, Pursuit& pursuit, Probe& probe, Claims::Trace used) {
  if (key_->agenda) wakeups_.await_rows(window, prospect_, probe);
  if (plan_.overtaking == Overtaking::Never) return;
  claim(window, pursuit, prospect_.is_on_only_path ? used : Claims::Trace());
}

// Without firm rows, the window is loose.
void KeyWorker::claim(WindowId window, Pursuit& pursuit, Claims::Trace firm_rows) {
  const Progress& progress = key_->progress;
  if (!key_->agenda && progress.open.slot_from(window.first + 1) == progress.open.slots() &&
      !splitter_.next(partition_, key_->placed(progress.next), partition_.end)) {
    return;  // No later window will ask before it is evaluated again.
  }
  using Claim = Pursuit::Claim;
  const bool is_firm = !firm_rows.empty() && claims_.add_firm(window.first, firm_rows);
  const Claim before = std::exchange(pursuit.claim, is_firm ? Claim::Firm : Claim::Loose);
  if (is_firm && before != Claim::Firm) wakeups_.release(window.first);
  if (!is_firm && (before != Claim::Loose || !key_->agenda)) claims_.add_loose(window.first);
}

// What was known of the consumed rows holds only while none is given back.
void KeyWorker::abandon(Attempt& attempt) {
  if (!attempt.abandon()) return;
  attempts_.idle().reset();
  first_row_.enter(partition_, key_->index());
}

// Returns whether all of the window's matches so far have come out.
bool KeyWorker::report(OpenWindow& window, Attempt& attempt) {
  for (int64_t& next = window.reported; next < attempt.matches(); ++next) {
    const Writer::Match match = numbered(attempt.start(next), attempt.spans(next), next);
    if (!writer_.is_decided(match)) return false;
    write(match);
    if (context_.forecasts && window.id.first < key_->sighted)
      sighted.push_back({key_->placed(window.id), match.start});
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

Writer::Match KeyWorker::numbered(Row start, std::span<const Span> spans, int64_t index) const {
  const int64_t period = std::min(index + 1, plan_.window.periods);
  return {start, spans, partition_, key_->progress.matches + index + 1, kNoRow, period};
}

void KeyWorker::write(const Writer::Match& match) {
  write_unmatched(match.start);
  writer_.write(match);
  ++stats.matches;
  begin_quiet_period(*key_, match.spans, context_.plan, context_.prepared);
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
  const bool is_in_order = plan_.window.closes_in_order();
  if (key.agenda && !key.agenda->deadlines.empty() && key.agenda->deadlines[0].first > watermark) {
    return key.agenda->deadlines[0].first;
  }
  const OpenWindows& open = key.progress.open;
  Time next = kEndOfTime;
  for (size_t slot = open.first_slot(); slot < open.slots(); ++slot) {
    if (open[slot].is_finished()) continue;
    const Time closing = context_.plan.time_reaching(
        splitter_.closing(key.partition(), key.placed(open[slot].id), open[slot].reported));
    if (closing > watermark && is_in_order) return closing;
    if (closing > watermark) next = std::min(next, closing);
  }
  return next;
}

void KeyWorker::note_consumed(std::span<const Span> spans) {
  context_.prepared.for_each_consumed(
      spans, [&](Word word, Mask rows) { consumed_.push_back({word, rows}); });
}

void KeyWorker::commit() {
  consumed_.clear();
  changes_.clear();
}

void KeyWorker::roll_back() {
  for (const auto [word, rows] : consumed_) context_.consumed.remove(word, rows);
  for (const auto [key, slot, reported] : changes_) key->progress.open[slot].reported = reported;
  commit();
}

}  // namespace spectre
