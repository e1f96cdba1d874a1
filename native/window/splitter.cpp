#include "window/splitter.hpp"

#include <cmath>

#include "support/errors.hpp"

namespace spectre {
namespace {

using Opens = WindowPlan::Opens;
using Measure = WindowPlan::Measure;

// The first row in [from, to) that is not `before`, in time logarithmic in its distance from
// `hint`.
template <class Before>
Row gallop(Row from, Row to, Row hint, Before before) {
  if (from < hint && hint <= to && before(hint - 1)) from = hint;
  for (int64_t stride = 1; from < to; stride *= 2) {
    const Row probe = std::min(to, from + stride) - 1;
    if (!before(probe)) {
      to = probe;
      break;
    }
    from = probe + 1;
  }
  while (from < to) {
    const Row middle = from + (to - from) / 2;
    before(middle) ? from = middle + 1 : to = middle;
  }
  return from;
}

int64_t in_rows(Distance distance) {
  return static_cast<int64_t>(std::min<Wide>(distance.exact, kEndless / 4));
}

}  // namespace

// Arithmetic on the column that windows are measured on: exact for Wide, or else in doubles.
template <class Time>
class Splitter::Clock {
 public:
  static constexpr bool kExact = std::is_same_v<Time, Wide>;

  Clock(const Column& times, const WindowPlan& plan)
      : times_(times), scale_(plan.scale), size_(of(plan.size)), hop_(of(plan.hop)) {}

  static Time of(Distance distance) {
    if constexpr (kExact) return distance.exact;
    return distance.real;
  }

  Time at(Row row) const {
    const Value value = times_.at(row);
    if constexpr (kExact) return (value.kind == Kind::Int ? value.integer : value.wide) * scale_;
    return value.real;
  }

  Time closing(Time opening) const { return opening + size_; }
  Time opening(Wide number) const { return static_cast<Time>(number) * hop_; }

  // The hopping windows whose first row this is, by number: a half-open range.
  std::pair<Wide, Wide> numbers_at(Extent partition, Row row) const {
    const Time now = at(row);
    Wide first = first_number(now - size_, [&](Wide n) { return closing(opening(n)) > now; });
    if (row > partition.begin) first = std::max(first, first_after(at(row - 1)));
    return {first, std::max(first, first_after(now))};
  }

  Time closing_of(Extent partition, WindowId id, bool hops) const {
    return closing(hops ? opening(numbers_at(partition, id.first).first + id.ordinal)
                        : at(id.first));
  }

  // The next row that a hopping window can open at.
  Row next_opening(Row row, Row before) const {
    const Time time = opening(first_after(at(row)));
    return gallop(row + 1, before, 0, [&](Row each) { return at(each) < time; });
  }

 private:
  Wide first_after(Time time) const {
    return first_number(time, [&](Wide number) { return opening(number) > time; });
  }

  // The quotient is truncated or rounded, so the test has the last word.
  template <class Test>
  Wide first_number(Time near, Test passes) const {
    Wide number = static_cast<Wide>(near / hop_) - 1;
    while (passes(number)) --number;
    while (!passes(number)) ++number;
    return number;
  }

  const Column& times_;
  int64_t scale_;
  Time size_, hop_;
};

template <class Use>
auto Splitter::with_clock(Use use) const {
  const Column& times = prepared_.table.columns[prepared_.plan.order_by[0].column];
  return times.kind() == Kind::Float ? use(Clock<double>(times, plan_))
                                     : use(Clock<Wide>(times, plan_));
}

Splitter::Splitter(const Prepared& prepared)
    : prepared_(prepared),
      plan_(prepared.plan.window),
      openers_(find_openers()),
      size_in_rows_(in_rows(plan_.size)),
      hop_in_rows_(in_rows(plan_.hop)) {}

std::optional<WindowId> Splitter::next_hop(Extent partition, WindowId from, Row before) const {
  if (plan_.measure == Measure::Events) {
    Row row = from.first + (from.ordinal > 0);
    const int64_t past = (row - partition.begin + prepared_.table.offset) % hop_in_rows_;
    if (past > 0) row += hop_in_rows_ - past;
    return row < before ? std::optional(WindowId{row, 0}) : std::nullopt;
  }
  return with_clock([&](const auto& clock) -> std::optional<WindowId> {
    for (; from.first < before; from = {clock.next_opening(from.first, before), 0}) {
      const auto [first, end] = clock.numbers_at(partition, from.first);
      if (from.ordinal < end - first) return from;
    }
    return std::nullopt;
  });
}

void Splitter::close_by_distance(Extent partition, Window& window) {
  const WindowId id = window.id;
  with_clock([&](const auto& clock) {
    const auto closing = clock.closing_of(partition, id, plan_.opens == Opens::Every);
    window.end = last_end_ = gallop(id.first + 1, partition.end, last_end_,
                                    [&](Row row) { return clock.at(row) < closing; });
    if (window.end < partition.end || (plan_.watermark && closing <= clock.of(*plan_.watermark))) {
      window.open = false;
    }
  });
}

void Splitter::close_by_until(Window& window) {
  const WindowId id = window.id;
  const Condition& until = prepared_.conditions[plan_.until];
  if (id.first + 1 < without_until_.begin || id.first + 1 > without_until_.end) {
    without_until_ = {id.first + 1, id.first + 1};
  }
  if (without_until_.end < window.end) {
    without_until_.end =
        find_first(without_until_.end, window.end, [&](Word word) { return until.gate[word]; });
  }
  const Row last = without_until_.end;
  if (last >= window.end) return;
  window = {id, last + 1, false, until.doubt && (until.doubt[word_of(last)] & bit_of(last)) != 0};
}

Distance Splitter::closing(Extent partition, WindowId id) const {
  return with_clock([&]<class Time>(const Clock<Time>& clock) {
    const Time time = clock.closing_of(partition, id, plan_.opens == Opens::Every);
    if constexpr (Clock<Time>::kExact) {
      return Distance{.exact = time};
    } else {
      return Distance{.real = time};
    }
  });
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
    with_clock([&](const auto& clock) {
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
  return plan.opens == Opens::Every && !can_count_hops ? "a number this large" : nullptr;
}

// The rows are in order, so only a partition's first and last can be NULL, NaN or extreme.
void Splitter::check_times(const Prepared& prepared) {
  const WindowPlan& plan = prepared.plan.window;
  if (plan.measure != Measure::Distance) return;
  const Table& table = prepared.table;
  const Column& times = table.columns[prepared.plan.order_by[0].column];
  for (size_t i = 0; i < table.partitions(); ++i) {
    for (Row row : {table.bounds[i], table.bounds[i + 1] - 1}) {
      const char* fault = fault_of(plan, times.at(row));
      if (!fault) continue;
      while (row > table.bounds[i] && fault_of(plan, times.at(row - 1)) == fault) --row;
      throw DataError(std::string("a window cannot be measured on ") + fault, table.input_row(row),
                      plan.key_name);
    }
  }
}

}  // namespace spectre
