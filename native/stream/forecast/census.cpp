#include "stream/forecast/census.hpp"

#include <cmath>

#include "stream/matching/quiet_periods.hpp"

namespace spectre {

Census::Part::Part(int its_rule, const StreamPlan& its_plan, const Prepared& its_prepared,
                   View& view, Interrupt& interrupt)
    : rule(its_rule),
      stream_plan(its_plan),
      prepared(its_prepared),
      plan(prepared.plan),
      is_timed(stream_plan.has_timers() && (plan.window.measure == WindowPlan::Measure::Distance ||
                                            plan.window.has_deadlines())),
      splitter(prepared),
      matcher(prepared, view, interrupt) {}

Census::Census(const StreamPlan& keying, ConsumedSet& consumed, Interrupt& interrupt)
    : keying_(keying), interrupt_(interrupt), view_(consumed, true) {
  view_.restart_trace(false);
}

void Census::add_part(int rule, const StreamPlan& plan, const Prepared& prepared) {
  is_timed_ |= parts_.emplace_back(rule, plan, prepared, view_, interrupt_).is_timed;
  carries_.resize(rule + 1);
}

void Census::take_windows(size_t number, const Key& key, Row own_until) {
  Part& part = parts_[number];
  if (number == 0) open_.clear();
  key.progress.open.for_each(
      [&](const OpenWindow& window) { open_.push_back({&part, key.placed(window.id)}); });
  part.splitter.forget_rows();
  part.matcher.search().on_new_rows({}, kNoRow);
  part.next = key.placed(after_quiet_period(key, part.stream_plan, part.prepared));
  part.own_until = key.placed(std::min(own_until, key.progress.rows));
  carries_[part.rule] = {0, key.progress.matches};
}

bool Census::enter(const KeyRows& rows) {
  rows_ = rows;
  open_windows(kNoRow);
  const Row first = next_window();
  if (first == rows_.partition.end) return false;
  view_.reset(first);
  if (is_timed_) first_time_ = RowOrder(keying_).time(*rows_.store, rows_.base + first);
  return true;
}

// Windows go by their first rows, and then by the order of the rules.
void Census::open_windows(Row horizon) {
  for (Part& part : parts_) {
    for (const Row end = std::min(horizon, part.own_until); part.next.first < end;) {
      const auto id = part.splitter.next(rows_.partition, part.next, end);
      if (id) open_.push_back({&part, *id});
      part.next = id ? id->successor() : WindowId{end, 0};
    }
  }
  if (parts_.size() == 1) return;
  std::ranges::stable_sort(open_, {}, [](Open x) { return std::pair(x.id.first, x.part->rule); });
}

std::optional<WindowId> Census::first_of(const Part& part) const {
  if (const auto open = std::ranges::find(open_, &part, &Open::part); open != open_.end())
    return open->id;
  if (part.next.first >= part.own_until) return std::nullopt;
  return part.splitter.next(rows_.partition, part.next, part.own_until);
}

Row Census::next_window() const {
  Row first = rows_.partition.end;
  for (const Part& part : parts_) {
    if (const auto id = first_of(part)) first = std::min(first, id->first);
  }
  return first;
}

int64_t Census::count_starts(Extent rows) const {
  int64_t count = 0;
  for (const Part& part : parts_)
    count += count_rows(rows, [&](Word word) { return part.prepared.starts[word]; });
  return count;
}

void Census::skip_to(Row row) {
  if (std::ranges::all_of(parts_, [&](const Part& part) { return row <= part.next.first; })) return;
  std::erase_if(open_, [&](Open window) { return window.id.first < row; });
  for (Part& part : parts_) part.next = std::max(part.next, {row, 0});
  view_.reset(row);
}

Time Census::closing_of(const Part& part, WindowId id) const {
  if (!part.is_timed) return kEndOfTime;
  return part.stream_plan.time_reaching(
      part.splitter.closing(rows_.partition, id, part.plan.window.periods));
}

double Census::since_first(Time time) const {
  if (time == kEndOfTime || time == kStartOfTime) return time > 0 ? INFINITY : -INFINITY;
  return keying_.has_real_clock() ? real_of(time) - real_of(first_time_)
                                  : static_cast<double>(time - first_time_);
}

double Census::time_of(Row row) const {
  return since_first(RowOrder(keying_).time(*rows_.store, rows_.base + row));
}

double Census::length() const {
  double longest = 0;
  for (const Part& part : parts_) {
    const std::optional<WindowId> id = first_of(part);
    if (!id) continue;
    const WindowPlan& window = part.plan.window;
    const bool is_counted = window.measure == WindowPlan::Measure::Events;
    const double own = is_timed_    ? since_first(closing_of(part, *id)) - time_of(id->first)
                       : is_counted ? static_cast<double>(window.size.exact)
                                    : INFINITY;
    if (!std::isfinite(own)) return 0;
    longest = std::max(longest, own);
  }
  return longest;
}

// The splitter knows the later rows and the later watermark too.
Window Census::window_at(Open window, Moment moment) {
  const auto [part, id] = window;
  const WindowPlan& plan = part->plan.window;
  const Window whole = part->splitter.window(rows_.partition, id);
  const Row last = whole.end - 1;
  const bool is_full =
      plan.measure == WindowPlan::Measure::Events && whole.rows().size() == plan.size.exact;
  const bool has_until =
      plan.until >= 0 && last > id.first &&
      (part->prepared.conditions[plan.until].gate[word_of(last)] & bit_of(last)) != 0;
  const bool has_ended =
      whole.end < moment.horizon ||
      (whole.end == moment.horizon &&
       (is_full || has_until || since_first(closing_of(*part, id)) <= moment.time));
  return has_ended ? Window{id, whole.end, false, whole.ends_in_doubt}
                   : Window{id, moment.horizon, true};
}

// Returns whether an earlier open window has bound one of them.
bool Census::share_rows(const Prepared& prepared, std::span<const Span> spans) {
  bool is_shared = false;
  for (const Span& span : spans) is_shared |= (bound_[span.word - first_word_] & span.bits) != 0;
  prepared.for_each_consumed(spans,
                             [&](Word word, Mask rows) { bound_[word - first_word_] |= rows; });
  return is_shared;
}

// Returns whether the window is finished.
bool Census::evaluate(Open window, Moment moment) {
  WindowMatcher& matcher = window.part->matcher;
  const int64_t steps_before = matcher.search().meter().steps();
  found_.truncate(0);
  matcher.search().forget_failures();
  matcher.open(rows_.partition, window_at(window, moment), carries_[window.part->rule]);
  bool is_finished = true;
  try {
    is_finished = matcher.advance(kEndless, found_) == WindowMatcher::Status::Finished;
  } catch (const DataError&) {  // The true run will meet it, or has no need to.
  } catch (const LimitError&) {
  }
  ++work_.windows;
  work_.steps += matcher.search().meter().steps() - steps_before;
  return is_finished;
}

std::span<const Census::Seen> Census::look(Moment moment, bool are_all_unsettled) {
  open_windows(moment.horizon);
  seen_.clear();
  if (open_.empty()) return {};
  first_word_ = word_of(open_.front().id.first);
  bound_.assign(std::max<Word>(0, words_for(moment.horizon) - first_word_), 0);
  size_t kept = 0;
  float rests_of_rivals = 0;
  for (const Open window : std::span(open_)) {
    Part& part = *window.part;
    if (window.id.first >= moment.horizon) {
      open_[kept++] = window;
      continue;
    }
    // Should the window that skips it lose its match, it would come back.
    if (window.id.first < carries_[part.rule].next_start) {
      if (kept > 0) seen_.push_back({part.rule, window.id, std::nullopt});
      continue;
    }
    const bool is_finished = evaluate(window, moment);
    const std::span<const Span> matched = found_.spans(0, found_.size());
    std::span<const Span> spans = is_finished ? matched : std::span<const Span>();
    if (!is_finished && part.matcher.is_searching()) spans = part.matcher.search().match().spans();
    const bool is_shared = share_rows(part.prepared, spans);
    const bool has_rivals = kept > 0 && part.plan.windows_interact;
    const bool waits = is_shared || (has_rivals && part.plan.overtaking == Overtaking::Never);
    const bool is_settled = is_finished && (spans.empty() || !waits);
    part.prepared.for_each_consumed(
        matched, [&](Word word, Mask rows) { view_.assume(word, is_settled ? rows : 0, true); });
    if (is_settled) carries_[part.rule] = part.matcher.carry();
    if (!is_settled) open_[kept++] = window;
    if (is_settled && !(are_all_unsettled && (has_rivals || found_.size() > 0))) continue;
    Seen& seen = seen_.emplace_back(Seen{part.rule, window.id, std::nullopt});
    if (spans.empty()) continue;
    Sighting& sighting = seen.sighting.emplace(describe(window, moment, spans, is_finished));
    const float rest = sighting.left < 0 ? 1 : sighting.left;
    sighting.rivals = part.plan.windows_interact && rest > 0 ? rests_of_rivals / rest : 0;
    rests_of_rivals += is_settled ? 0 : rest;
    sighting.shares_rows = is_shared;
  }
  open_.resize(kept);
  return seen_;
}

Sighting Census::describe(Open window, Moment moment, std::span<const Span> spans, bool has_match) {
  constexpr int64_t kMostNeeded = 1 << 30;
  const auto [part, id] = window;
  const Row last = spans.back().last();
  Sighting seen{};
  seen.window = rows_.name_of(id);
  seen.start = spans.front().first() - id.first;
  seen.moment = rows_.arrival(moment.horizon - 1);
  seen.variable = spans.back().label.variable;
  const int64_t needed = has_match ? -1 : part->matcher.search().rows_needed();
  seen.needed = static_cast<int32_t>(std::min(needed, kMostNeeded));
  seen.closing = INFINITY;
  double length = 0, age = static_cast<double>(moment.horizon - id.first);
  double idle = static_cast<double>(moment.horizon - 1 - last);
  if (const Time closing = closing_of(*part, id); closing != kEndOfTime) {
    seen.closing = keying_.has_real_clock() ? real_of(closing) : static_cast<double>(closing);
    const double opened = time_of(id.first);
    length = since_first(closing) - opened;
    if (keying_.options.serves_rules) seen.closing += kSlackOfRules * length;
    age = moment.time - opened;
    idle = moment.time - time_of(last);
  } else if (part->plan.window.measure == WindowPlan::Measure::Events) {
    length = static_cast<double>(part->plan.window.size.exact);
  }
  const bool has_length = length > 0 && std::isfinite(length);
  seen.left = has_length ? static_cast<float>(std::clamp(1 - age / length, 0.0, 1.0)) : -1;
  seen.idle = static_cast<float>(has_length ? idle / length : idle);
  return seen;
}

}  // namespace spectre
