#include "stream/forecast/census.hpp"

#include <cmath>

#include "stream/storage/row_order.hpp"

namespace spectre {

Census::Census(const StreamPlan& plan, const Prepared& prepared, ConsumedSet& consumed,
               Interrupt& interrupt)
    : stream_plan_(plan),
      plan_(prepared.plan),
      prepared_(prepared),
      is_timed_(plan.has_timers() && (plan_.window.measure == WindowPlan::Measure::Distance ||
                                      plan_.window.has_deadlines())),
      view_(consumed, true),
      splitter_(prepared),
      matcher_(prepared, view_, interrupt) {
  view_.restart_trace(false);
}

bool Census::enter(const Key& key, const Store& store) {
  store_ = &store;
  partition_ = key.partition();
  splitter_.forget_rows();
  open_.clear();
  key.progress.open.for_each(
      [&](const OpenWindow& window) { open_.push_back(key.placed(window.id)); });
  next_ = key.placed(key.progress.next);
  carry_ = {0, key.progress.matches};
  const Row first = next_window();
  if (first == partition_.end) return false;
  view_.reset(first);
  if (is_timed_) first_time_ = RowOrder(stream_plan_).time(store, first);
  matcher_.search().on_new_rows({}, kNoRow);
  return true;
}

Row Census::next_window() const {
  if (!open_.empty()) return open_.front().first;
  return splitter_.next(partition_, next_, partition_.end)
      .value_or(WindowId{partition_.end, 0})
      .first;
}

void Census::skip_to(Row row) {
  if (row <= next_.first) return;
  open_.clear();
  next_ = {row, 0};
  view_.reset(row);
}

Time Census::closing_of(WindowId id) const {
  return stream_plan_.time_reaching(splitter_.closing(partition_, id, plan_.window.periods));
}

double Census::since_first(Time time) const {
  if (time == kEndOfTime || time == kStartOfTime) return time > 0 ? INFINITY : -INFINITY;
  return stream_plan_.has_real_clock() ? real_of(time) - real_of(first_time_)
                                       : static_cast<double>(time - first_time_);
}

double Census::time_of(Row row) const {
  return since_first(RowOrder(stream_plan_).time(*store_, row));
}

double Census::length() const {
  if (!is_timed_)
    return plan_.window.measure == WindowPlan::Measure::Events
               ? static_cast<double>(plan_.window.size.exact)
               : 0;
  const WindowId id =
      open_.empty() ? *splitter_.next(partition_, next_, partition_.end) : open_.front();
  const double length = since_first(closing_of(id)) - time_of(id.first);
  return std::isfinite(length) ? std::max(length, 0.0) : 0;
}

// The splitter knows the later rows and the later watermark too.
Window Census::window_at(WindowId id, Moment moment) {
  const Window whole = splitter_.window(partition_, id);
  const Row last = whole.end - 1;
  const bool is_full = plan_.window.measure == WindowPlan::Measure::Events &&
                       whole.rows().size() == plan_.window.size.exact;
  const bool has_until =
      plan_.window.until >= 0 && last > id.first &&
      (prepared_.conditions[plan_.window.until].gate[word_of(last)] & bit_of(last)) != 0;
  const bool has_ended =
      whole.end < moment.horizon ||
      (whole.end == moment.horizon &&
       (is_full || has_until || (is_timed_ && since_first(closing_of(id)) <= moment.time)));
  return has_ended ? Window{id, whole.end, false, whole.ends_in_doubt}
                   : Window{id, moment.horizon, true};
}

// Returns whether an earlier open window has bound one of them.
bool Census::share_rows(std::span<const Span> spans) {
  bool is_shared = false;
  for (const Span& span : spans) is_shared |= (bound_[span.word - first_word_] & span.bits) != 0;
  prepared_.for_each_consumed(spans,
                              [&](Word word, Mask rows) { bound_[word - first_word_] |= rows; });
  return is_shared;
}

std::span<const Census::Seen> Census::look(Moment moment, bool are_all_unsettled) {
  while (const auto id = splitter_.next(partition_, next_, moment.horizon))
    next_ = open_.emplace_back(*id).successor();
  seen_.clear();
  if (open_.empty()) return {};
  first_word_ = word_of(open_.front().first);
  bound_.assign(std::max<Word>(0, words_for(moment.horizon) - first_word_), 0);
  size_t kept = 0;
  float rests_of_rivals = 0;
  for (const WindowId id : std::span(open_)) {
    if (id.first >= moment.horizon) {
      open_[kept++] = id;
      continue;
    }
    if (id.first < carry_.next_start) continue;
    const int64_t steps_before = matcher_.search().meter().steps();
    found_.truncate(0);
    matcher_.search().forget_failures();
    matcher_.open(partition_, window_at(id, moment), carry_);
    bool is_finished = true;
    try {
      is_finished = matcher_.advance(kEndless, found_) == WindowMatcher::Status::Finished;
    } catch (const DataError&) {  // The true run will meet it, or has no need to.
    } catch (const LimitError&) {
    }
    ++work_.windows;
    work_.steps += matcher_.search().meter().steps() - steps_before;
    std::span<const Span> spans = found_.spans(0, found_.size());
    const auto consume = [&, own = spans](bool stands) {
      prepared_.for_each_consumed(
          own, [&](Word word, Mask rows) { view_.assume(word, stands ? rows : 0, true); });
    };
    if (!is_finished)
      spans = matcher_.is_searching() ? matcher_.search().match().spans() : std::span<const Span>();
    const bool is_shared = share_rows(spans);
    const bool waits =
        is_shared || (kept > 0 && plan_.windows_interact && plan_.overtaking == Overtaking::Never);
    const bool is_settled = is_finished && (spans.empty() || !waits);
    consume(is_settled);
    if (is_settled) carry_ = matcher_.carry();
    if (!is_settled) open_[kept++] = id;
    if (spans.empty() || (is_settled && !are_all_unsettled)) continue;
    Sighting& sighting =
        seen_.emplace_back(Seen{describe(id, moment, spans, is_finished), id.first}).sighting;
    const float rest = sighting.left < 0 ? 1 : sighting.left;
    sighting.rivals = plan_.windows_interact && rest > 0 ? rests_of_rivals / rest : 0;
    rests_of_rivals += is_settled ? 0 : rest;
    sighting.shares_rows = is_shared;
  }
  open_.resize(kept);
  return seen_;
}

Sighting Census::describe(WindowId id, Moment moment, std::span<const Span> spans, bool has_match) {
  constexpr int64_t kMostNeeded = 1 << 30;
  const Row last = spans.back().last();
  Sighting seen{};
  seen.window = name_of(*store_, id);
  seen.start = spans.front().first() - id.first;
  seen.moment = store_->arrival(moment.horizon - 1);
  seen.variable = spans.back().label.variable;
  seen.needed =
      has_match ? -1 : static_cast<int32_t>(std::min(matcher_.search().rows_needed(), kMostNeeded));
  seen.closing = INFINITY;
  double length = 0, age = static_cast<double>(moment.horizon - id.first);
  double idle = static_cast<double>(moment.horizon - 1 - last);
  if (const Time closing = is_timed_ ? closing_of(id) : kEndOfTime; closing != kEndOfTime) {
    seen.closing = stream_plan_.has_real_clock() ? real_of(closing) : static_cast<double>(closing);
    length = since_first(closing) - time_of(id.first);
    age = moment.time - time_of(id.first);
    idle = moment.time - time_of(last);
  } else if (plan_.window.measure == WindowPlan::Measure::Events) {
    length = static_cast<double>(plan_.window.size.exact);
  }
  const bool has_length = length > 0 && std::isfinite(length);
  seen.left = has_length ? static_cast<float>(std::clamp(1 - age / length, 0.0, 1.0)) : -1;
  seen.idle = static_cast<float>(has_length ? idle / length : idle);
  return seen;
}

}  // namespace spectre
