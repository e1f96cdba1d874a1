#include "window/splitter.hpp"

#include <cmath>

#include "support/errors.hpp"
#include "window/clock.hpp"

namespace spectre {
namespace {

using Opens = WindowPlan::Opens;
using Measure = WindowPlan::Measure;

int64_t in_rows(Distance distance) {
  return static_cast<int64_t>(std::min<Wide>(distance.exact, kEndless / 4));
}

// 0 for a window that needs the exact clock.
uint64_t whole_length_of(const WindowPlan& plan) {
  if (plan.measure != Measure::Distance || plan.opens == Opens::Every) return 0;
  const Wide length = plan.size.exact / plan.scale + (plan.size.exact % plan.scale > 0);
  return length > 0 && length <= kAll ? static_cast<uint64_t>(length) : 0;
}

}  // namespace

void Window::end_before(Distance time, const Prepared& prepared) {
  const Row cut = first_row_from(prepared, time, {id.first + 1, end});
  if (cut < end || has_watermark_reached(prepared, time)) open = false;
  end = cut;
}

Splitter::Splitter(const Prepared& prepared)
    : prepared_(prepared),
      plan_(prepared.plan.window),
      openers_(find_openers()),
      size_in_rows_(in_rows(plan_.size)),
      hop_in_rows_(in_rows(plan_.hop)),
      whole_length_(whole_length_of(plan_)) {}

std::optional<WindowId> Splitter::next_hop(Extent partition, WindowId from, Row before) const {
  if (plan_.measure == Measure::Events) {
    Row row = from.first + (from.ordinal > 0);
    const int64_t past = (row - partition.begin + prepared_.table.offset) % hop_in_rows_;
    if (past > 0) row += hop_in_rows_ - past;
    return row < before ? std::optional(WindowId{row, 0}) : std::nullopt;
  }
  return with_clock(prepared_, [&](const auto& clock) -> std::optional<WindowId> {
    for (; from.first < before; from = {clock.next_opening(from.first, before), 0}) {
      const auto [first, end] = clock.numbers_at(partition, from.first);
      if (from.ordinal < end - first) return from;
    }
    return std::nullopt;
  });
}

void Splitter::close_by_distance(Extent partition, Window& window) {
  const WindowId id = window.id;
  const int64_t* times = prepared_.table.columns[prepared_.plan.order_by[0].column].integers();
  if (times && whole_length_ > 0 && !plan_.watermark) {
    const auto is_inside = [&, first = static_cast<uint64_t>(times[id.first])](Row row) {
      return static_cast<uint64_t>(times[row]) - first < whole_length_;
    };
    window.end = last_end_ = is_inside(partition.end - 1)
                                 ? partition.end
                                 : gallop(id.first + 1, partition.end, last_end_, is_inside);
    window.open &= window.end == partition.end;
    return;
  }
  with_clock(prepared_, [&](const auto& clock) {
    const auto closing = clock.closing_of(partition, id, plan_.opens == Opens::Every);
    window.end = last_end_ = gallop(id.first + 1, partition.end, last_end_,
                                    [&](Row row) { return clock.at(row) < closing; });
    if (window.end < partition.end || (plan_.watermark && closing <= clock.of(*plan_.watermark))) {
      window.open = false;
    }
  });
}

std::optional<Distance> Splitter::deadline_of(Row first) const {
  if (!deadlines_) deadlines_ = std::make_unique<Deadlines>(prepared_);
  return deadlines_->of(first);
}

[[gnu::noinline]] void Splitter::close_by_deadline(Window& window) {
  const std::optional<Distance> deadline = deadline_of(window.id.first);
  if (!deadline) {
    window = {window.id, window.id.first + 1, false, true};
  } else if (!deadline->is_never()) {
    window.end_before(*deadline, prepared_);
  }
}

void Splitter::close_by_until(Window& window) {
  const WindowId id = window.id;
  const Condition& until = prepared_.conditions[plan_.until];
  if (id.first + 1 < without_until_.begin || id.first + 1 > without_until_.end) {
    without_until_ = {id.first + 1, id.first + 1};
  }
  for (Row& last = without_until_.end; last < window.end; ++last) {
    last = find_first(last, window.end, [&](Word word) { return until.gate[word]; });
    if (last >= window.end) return;
    const bool is_in_doubt = until.doubt && (until.doubt[word_of(last)] & bit_of(last)) != 0;
    if (is_in_doubt && prepared_.table.skipped && skips_until(last)) continue;
    window = {id, last + 1, false, is_in_doubt};
    return;
  }
}

// For a row on which UNTIL fails. False if that is for want of a later row.
[[gnu::noinline]] bool Splitter::skips_until(Row row) const {
  Evaluator until(*prepared_.conditions[plan_.until].whole);
  until.run_on_inputs();
  until.run_on_rows(row);
  try {
    until.raise(until.result(), 0, row);
    return true;
  } catch (const Undecided&) {
    return false;
  }
}

Distance Splitter::closing(Extent partition, WindowId id, int64_t matches) const {
  if (plan_.periods > 1) {
    return end_of_period(prepared_, id.first, std::min(matches + 1, plan_.periods));
  }
  const Distance deadline = plan_.has_deadlines() ? deadline_of(id.first).value_or(kNever) : kNever;
  if (plan_.measure != Measure::Distance) return deadline;
  const Distance by_size = with_clock(prepared_, [&](const auto& clock) {
    return clock.as_distance(clock.closing_of(partition, id, plan_.opens == Opens::Every));
  });
  return earlier_of(prepared_, deadline, by_size);
}

Row Splitter::skip(Extent partition, Row from, Row before, int64_t count) const {
  if (plan_.opens == Opens::Every) {
    for (WindowId id{from, 0}; const auto found = next(partition, id, before);) {
      if (--count == 0) return found->first + 1;
      id = found->successor();
    }
    return before;
  }
  for (Word word = word_of(from); first_row(word) < before; ++word) {
    const Mask rows = keep_lowest(openers_[word] & lanes_within(word, from, before), count);
    count -= std::popcount(rows);
    if (count == 0) return highest_row(word, rows) + 1;
  }
  return before;
}

int64_t Splitter::count(Extent partition, Extent rows) const {
  if (plan_.opens == Opens::Row) return rows.size();
  int64_t total = 0;
  if (plan_.opens != Opens::Every) {
    const int opener =
        plan_.opens == Opens::When ? plan_.when : prepared_.code.first_variables()[0];
    const Mask* opening = prepared_.conditions[opener].filter;
    for (Word word = word_of(rows.begin); first_row(word) < rows.end; ++word) {
      total += std::popcount(opening[word] & lanes_within(word, rows.begin, rows.end));
    }
  } else if (plan_.measure == Measure::Events) {
    const int64_t round_up = prepared_.table.offset - partition.begin + hop_in_rows_ - 1;
    total = (rows.end + round_up) / hop_in_rows_ - (rows.begin + round_up) / hop_in_rows_;
  } else {
    with_clock(prepared_, [&](const auto& clock) {
      for (Row row = rows.begin; row < rows.end; row = clock.next_opening(row, rows.end)) {
        const auto [first, end] = clock.numbers_at(partition, row);
        total = static_cast<int64_t>(std::min<Wide>(total + (end - first), kEndless));
      }
    });
  }
  return total;
}

const char* Splitter::fault_of(const WindowPlan& plan, const Value& time) {
  if (time.null()) return "NULL";
  if (time.kind == Kind::Wide) {
    const Wide largest = (Wide{1} << 125) / plan.scale;
    return time.wide > largest || time.wide < -largest ? "a number this large" : nullptr;
  }
  if (time.kind != Kind::Float) return nullptr;
  if (std::isnan(time.real)) return "NaN";
  const bool can_count_hops = (std::abs(time.real) + plan.size.real) / plan.hop.real < 0x1p52;
  const bool hops = plan.opens == Opens::Every && plan.measure == Measure::Distance;
  return hops && !can_count_hops ? "a number this large" : nullptr;
}

void Splitter::check_time(const WindowPlan& plan, const Value& time, Row input_row) {
  if (const char* fault = fault_of(plan, time)) {
    throw DataError(std::string("a window cannot be measured on ") + fault, input_row,
                    plan.key_name);
  }
}

// The rows are in order, so only a partition's first and last can be NULL, NaN or extreme.
void Splitter::check_times(const Prepared& prepared) {
  const WindowPlan& plan = prepared.plan.window;
  if (!prepared.plan.is_timed()) return;
  const Table& table = prepared.table;
  const Column& times = table.columns[prepared.plan.order_by[0].column];
  if (times.kind() == Kind::Int && !times.may_have_nulls()) return;
  for (size_t i = 0; i < table.partitions(); ++i) {
    for (Row row : {table.bounds[i], table.bounds[i + 1] - 1}) {
      const char* fault = fault_of(plan, times.at(row));
      if (!fault) continue;
      while (row > table.bounds[i] && fault_of(plan, times.at(row - 1)) == fault) --row;
      check_time(plan, times.at(row), table.input_row(row));
    }
  }
}

}  // namespace spectre
