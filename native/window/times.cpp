#include "window/times.hpp"

#include <cmath>

#include "window/clock.hpp"

namespace spectre {
namespace {

// Beyond every time that a window can be measured on, and short of kNever.
constexpr Wide kFarthestTime = (Wide{1} << 125) + 1;

Wide clamped_product(Wide left, Wide right) {
  Wide product;
  if (__builtin_mul_overflow(left, right, &product)) {
    return left < 0 ? -kFarthestTime : kFarthestTime;
  }
  return std::clamp(product, -kFarthestTime, kFarthestTime);
}

// The least stored value of an exact key that is not less than the deadline.
Wide rounded_up(const Value& deadline, const DeadlinePlan& plan) {
  if (deadline.kind == Kind::Float) {
    const auto factor = static_cast<double>(plan.numerator);
    const double guess = std::clamp(std::ceil(deadline.real * factor), -0x1p126, 0x1p126);
    // The product is rounded, and a comparison would divide the key instead.
    const bool is_too_late = guess - 1 < guess && (guess - 1) / factor >= deadline.real;
    return static_cast<Wide>(guess) - is_too_late;
  }
  const Wide stored = deadline.kind == Kind::Int ? deadline.integer : deadline.wide;
  const Wide fine = plan.numerator == 1 ? stored : clamped_product(stored, plan.numerator);
  return fine / plan.denominator + (fine % plan.denominator > 0);
}

}  // namespace

Row first_row_from(const Prepared& prepared, Distance time, Extent rows) {
  return with_clock(prepared,
                    [&](const auto& clock) { return clock.first_row_from(clock.of(time), rows); });
}

bool has_watermark_reached(const Prepared& prepared, Distance time) {
  const std::optional<Distance>& watermark = prepared.plan.window.watermark;
  return watermark && with_clock(prepared, [&](const auto& clock) {
           return clock.of(time) <= clock.of(*watermark);
         });
}

Distance earlier_of(const Prepared& prepared, Distance one, Distance other) {
  if (one.is_never()) return other;
  return with_clock(
      prepared, [&](const auto& clock) { return clock.of(other) < clock.of(one) ? other : one; });
}

Distance end_of_period(const Prepared& prepared, Row first, int64_t period) {
  return with_clock(prepared, [&](const auto& clock) {
    return clock.as_distance(clock.end_of_period(first, period));
  });
}

Distance end_of_quiet(const Prepared& prepared, Row last) {
  return with_clock(prepared, [&](const auto& clock) {
    return clock.as_distance(clock.at(last) + clock.of(prepared.plan.skip.duration));
  });
}

Deadlines::Deadlines(const Prepared& prepared)
    : prepared_(prepared), evaluator_(*prepared.deadline) {
  evaluator_.run_on_inputs();
}

std::optional<Distance> Deadlines::of(Row first) {
  evaluator_.run_on_rows(first);
  if (evaluator_.result().failed & 1) {
    if (!prepared_.table.skipped) return std::nullopt;
    evaluator_.raise(evaluator_.result(), 0, first);
  }
  const Value deadline = evaluator_.result().load(0);
  if (deadline.null() || (deadline.kind == Kind::Float && std::isnan(deadline.real))) return kNever;
  const WindowPlan& plan = prepared_.plan.window;
  return with_clock(prepared_, [&]<class Time>(const Clock<Time>&) {
    if constexpr (Clock<Time>::kExact) {
      return Distance{.exact = clamped_product(rounded_up(deadline, plan.before), plan.scale)};
    } else {
      return Distance{.real = deadline.real};
    }
  });
}

void Deadlines::raise_if_faulty(Row first) {
  if (!of(first)) evaluator_.raise(evaluator_.result(), 0, first);
}

}  // namespace spectre
