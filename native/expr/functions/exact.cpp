// Arithmetic on integers and unscaled decimals. Nothing here goes through a double.
#include "expr/functions/digits.hpp"

namespace spectre::functions {
namespace {

Value division_by_zero() { return Value::failure("division by zero"); }

// dividend * 10^digits / divisor, with halves rounded away from zero.
Value rounded_quotient(Wide dividend, Wide divisor, int64_t digits) {
  if (divisor == 0) return division_by_zero();
  const Magnitude by = magnitude(divisor);
  Magnitude scaled = magnitude(dividend);
  for (; digits > 0 && scaled < kTooLarge / 10; --digits) scaled *= 10;
  Magnitude quotient = scaled / by, rest = scaled % by;
  // Long division for the digits that did not fit. Even ten times the rest may not, so it is
  // summed.
  for (; digits > 0; --digits) {
    if (quotient >= kTooLarge / 10) return overflow();
    quotient *= 10;
    const Magnitude part = rest;
    for (int times = 1; times < 10; ++times) {
      rest += part;
      if (rest >= by) {
        rest -= by;
        ++quotient;
      }
    }
  }
  return signed_value(quotient + (rest >= by - rest), (dividend < 0) != (divisor < 0));
}

// (left, right, the factor of left, the factor of right). Magnitudes have a bit to spare, so a term
// that overflows one cannot be cancelled by the other.
template <bool kSubtract>
Value wide_sum(Args args, Arena&) {
  Magnitude left, right;
  if (__builtin_mul_overflow(magnitude(exact(args[0])), magnitude(exact(args[2])), &left) ||
      __builtin_mul_overflow(magnitude(exact(args[1])), magnitude(exact(args[3])), &right)) {
    return overflow();
  }
  const bool left_negative = exact(args[0]) < 0, right_negative = (exact(args[1]) < 0) != kSubtract;
  if (left_negative != right_negative) {
    return left >= right ? signed_value(left - right, left_negative)
                         : signed_value(right - left, right_negative);
  }
  if (left >= kTooLarge || right >= kTooLarge) return overflow();
  return signed_value(left + right, left_negative);
}

Value wide_mul(Args args, Arena&) {
  Wide product;
  if (__builtin_mul_overflow(exact(args[0]), exact(args[1]), &product)) return overflow();
  return checked_wide(product);
}

Value wide_div(Args args, Arena&) {
  if (exact(args[1]) == 0) return division_by_zero();
  return Value(exact(args[0]) / exact(args[1]));
}

// As wide_sum.
Value wide_mod(Args args, Arena&) {
  Wide left, right;
  if (exact(args[1]) == 0) return division_by_zero();
  if (__builtin_mul_overflow(exact(args[0]), exact(args[2]), &left)) return overflow();
  if (__builtin_mul_overflow(exact(args[1]), exact(args[3]), &right)) return Value(left);
  return Value(left % right);
}

Value mod(Args args, Arena&) {
  if (args[1].integer == 0) return division_by_zero();
  return Value(args[1].integer == -1 ? int64_t{0} : args[0].integer % args[1].integer);
}

// (value, multiplier, divisor, least, greatest)
Value rescale(Args args, Arena&) {
  Wide product;
  if (__builtin_mul_overflow(exact(args[0]), exact(args[1]), &product)) return overflow();
  const Wide divisor = exact(args[2]);
  const Value result = divisor == 1 ? Value(product) : rounded_quotient(product, divisor, 0);
  return within(result, args[3], args[4]);
}

// (value, least, greatest)
Value to_int(Args args, Arena&) {
  const Value value = within(args[0], args[1], args[2]);
  return value.failed() ? value : Value(static_cast<int64_t>(exact(value)));
}

// (left, factor, right): the sign of left * factor - right.
Value compare_scaled(Args args, Arena&) {
  Wide left;
  if (__builtin_mul_overflow(exact(args[0]), exact(args[1]), &left)) {
    return Value(int64_t{exact(args[0]) < 0 ? -1 : 1});
  }
  const Wide right = exact(args[2]);
  return Value(int64_t{(left > right) - (left < right)});
}

enum class Rounding { Nearest, TowardZero, Down, Up };

// (value, scale, places): a multiple of 10^(scale - places).
template <Rounding kRounding>
Value round_exact(Args args, Arena&) {
  const Wide value = exact(args[0]), dropped = exact(args[1]) - exact(args[2]);
  if (dropped <= 0) return Value(value);
  if (dropped > kMaxDigits) return Value(Wide{0});
  const Magnitude unit = power_of_ten(static_cast<int64_t>(dropped));
  const Magnitude size = magnitude(value), rest = size % unit;
  bool away = false;
  if (kRounding == Rounding::Nearest) away = rest >= unit - rest;
  if (kRounding == Rounding::Down) away = rest != 0 && value < 0;
  if (kRounding == Rounding::Up) away = rest != 0 && value > 0;
  return signed_value(size - rest + (away ? unit : 0), value < 0);
}

constexpr ScalarFunction kExactFunctions[] = {
    {"wide_add", wide_sum<false>},
    {"wide_sub", wide_sum<true>},
    {"wide_mul", wide_mul},
    {"wide_div", wide_div},
    {"wide_mod", wide_mod},
    {"wide_neg", [](Args a, Arena&) { return Value(-a[0].wide); }},
    {"wide_abs", [](Args a, Arena&) { return Value(static_cast<Wide>(magnitude(a[0].wide))); }},
    {"decimal_div",
     [](Args a, Arena&) { return rounded_quotient(exact(a[0]), exact(a[1]), a[2].integer); }},
    {"mod", mod},
    {"int_mul", [](Args a, Arena&) { return checked_int(exact(a[0]) * exact(a[1])); }},
    {"floor_div", [](Args a, Arena&) { return Value(floor_div(a[0].integer, a[1].integer)); }},
    {"floor_mod", [](Args a, Arena&) { return Value(floor_mod(a[0].integer, a[1].integer)); }},
    {"rescale", rescale},
    {"to_int", to_int},
    {"compare_scaled", compare_scaled},
    {"round_exact", round_exact<Rounding::Nearest>},
    {"truncate_exact", round_exact<Rounding::TowardZero>},
    {"floor_exact", round_exact<Rounding::Down>},
    {"ceil_exact", round_exact<Rounding::Up>},
    {"bitwise_and", [](Args a, Arena&) { return Value(a[0].integer & a[1].integer); }},
    {"bitwise_or", [](Args a, Arena&) { return Value(a[0].integer | a[1].integer); }},
    {"bitwise_xor", [](Args a, Arena&) { return Value(a[0].integer ^ a[1].integer); }},
};

}  // namespace

Family exact_functions() { return kExactFunctions; }

}  // namespace spectre::functions
