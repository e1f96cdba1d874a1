// Arithmetic on the column that windows are measured on.
#pragma once

#include "support/gallop.hpp"
#include "window/splitter.hpp"

namespace spectre {

// Exact for Wide, or else in doubles.
template <class Time>
class Clock {
 public:
  static constexpr bool kExact = std::is_same_v<Time, Wide>;

  Clock(const Column& times, const WindowPlan& plan)
      : times_(times), scale_(plan.scale), size_(of(plan.size)), hop_(of(plan.hop)) {}

  static Time of(Distance distance) {
    if constexpr (kExact) return distance.exact;
    return distance.real;
  }

  static Distance as_distance(Time time) {
    if constexpr (kExact) {
      return {.exact = time};
    } else {
      return {.real = time};
    }
  }

  Time at(Row row) const {
    const Value value = times_.at(row);
    if constexpr (kExact) return (value.kind == Kind::Int ? value.integer : value.wide) * scale_;
    return value.real;
  }

  Row first_row_from(Time time, Extent rows) const {
    return gallop(rows.begin, rows.end, 0, [&](Row row) { return at(row) < time; });
  }

  Time end_of_period(Row first, int64_t period) const { return at(first) + opening(period); }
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
    return first_row_from(opening(first_after(at(row))), {row + 1, before});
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
auto with_clock(const Prepared& prepared, Use use) {
  const WindowPlan& plan = prepared.plan.window;
  const Column& times = prepared.table.columns[prepared.plan.order_by[0].column];
  return times.kind() == Kind::Float ? use(Clock<double>(times, plan))
                                     : use(Clock<Wide>(times, plan));
}

}  // namespace spectre
