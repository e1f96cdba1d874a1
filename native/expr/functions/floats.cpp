// Functions of doubles. As in IEEE 754, none of them fails.
#include <cmath>

#include "expr/functions/families.hpp"

namespace spectre::functions {
namespace {

// From here on, every double is a whole number.
constexpr double kNoFraction = 0x1p52;

template <double (*kFunction)(double)>
Value unary(Args args, Arena&) {
  return Value(kFunction(args[0].real));
}

template <double (*kFunction)(double, double)>
Value binary(Args args, Arena&) {
  return Value(kFunction(args[0].real, args[1].real));
}

// (value, decimal places)
template <double (*kRound)(double)>
Value to_places(Args args, Arena&) {
  const double value = args[0].real, places = static_cast<double>(args[1].integer);
  const double factor = std::pow(10.0, std::abs(places));
  if (places < 0 && std::isfinite(value)) {
    return Value(std::isinf(factor) ? 0.0 : kRound(value / factor) * factor);
  }
  const double scaled = value * factor;
  return Value(std::abs(scaled) < kNoFraction ? kRound(scaled) / factor : value);
}

double single(double value) { return static_cast<float>(value); }

double sign(double value) { return value > 0 ? 1.0 : value < 0 ? -1.0 : value; }

constexpr ScalarFunction kFloatFunctions[] = {
    {"cbrt", unary<std::cbrt>},
    {"exp", unary<std::exp>},
    {"ln", unary<std::log>},
    {"log2", unary<std::log2>},
    {"log10", unary<std::log10>},
    {"sin", unary<std::sin>},
    {"cos", unary<std::cos>},
    {"tan", unary<std::tan>},
    {"asin", unary<std::asin>},
    {"acos", unary<std::acos>},
    {"atan", unary<std::atan>},
    {"sinh", unary<std::sinh>},
    {"cosh", unary<std::cosh>},
    {"tanh", unary<std::tanh>},
    {"atan2", binary<std::atan2>},
    {"power", binary<std::pow>},
    {"float_mod", binary<std::fmod>},
    {"floor_float", unary<std::floor>},
    {"ceil_float", unary<std::ceil>},
    {"round_float", to_places<std::round>},
    {"truncate_float", to_places<std::trunc>},
    {"sign_float", unary<sign>},
    {"to_real", unary<single>},
    {"is_nan", [](Args a, Arena&) { return Value(std::isnan(a[0].real)); }},
    {"is_finite", [](Args a, Arena&) { return Value(std::isfinite(a[0].real)); }},
    {"is_infinite", [](Args a, Arena&) { return Value(std::isinf(a[0].real)); }},
};

}  // namespace

Family float_functions() { return kFloatFunctions; }

}  // namespace spectre::functions
