// Numbers to and from text, and between doubles and decimals, which text converts without error.
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "expr/functions/digits.hpp"
#include "expr/functions/reader.hpp"

namespace spectre::functions {
namespace {

std::string digits_of(Magnitude size) {
  std::string digits;
  do digits.push_back(static_cast<char>('0' + size % 10));
  while (size /= 10);
  return {digits.rbegin(), digits.rend()};
}

template <class Float>
std::string shortest(Float value, std::chars_format format) {
  char buffer[400];  // The fixed form of the least double has 326 characters.
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value, format).ptr};
}

// The number times 10^scale, with halves rounded away from zero. Null if the text is no number.
Value read_exact(std::string_view text, int64_t scale, bool whole_only) {
  Reader reader(text);
  const bool negative = reader.take_sign();
  std::string digits(reader.take_digits());
  int64_t kept = static_cast<int64_t>(digits.size()) + scale;
  if (!whole_only && reader.take(".")) digits += reader.take_digits();
  if (!whole_only && reader.take("e")) {
    const bool down = reader.take_sign();
    const std::optional<int64_t> exponent = reader.take_number(1, 9);
    if (!exponent) return {};
    kept += down ? -*exponent : *exponent;
  }
  if (digits.empty() || !reader.done()) return {};
  const int64_t count = static_cast<int64_t>(digits.size());
  Magnitude size = 0;
  for (int64_t i = 0; i < kept && (i < count || size != 0); ++i) {
    if (size >= kTooLarge / 10) return overflow();
    size = size * 10 + (i < count ? digits[i] - '0' : 0);
  }
  return signed_value(size + (kept >= 0 && kept < count && digits[kept] >= '5'), negative);
}

// (text, scale, whether only digits are allowed)
Value parse_exact(Args args, Arena& arena) {
  const Value value = read_exact(args[0].text, args[1].integer, args[2].boolean);
  if (!value.null()) return value;
  return unreadable(args[0].text, args[2].boolean ? "an integer" : "a decimal", arena);
}

// All of the text, correctly rounded, in no locale.
std::optional<double> read_double(std::string_view text) {
#ifdef __APPLE__  // Its C++ library has no std::from_chars of a double before macOS 26.
  const std::string whole(text);
  if (whole.empty() || whole[0] == '+' || whole.find_first_of("xX \t\n\v\f\r") != whole.npos) {
    return std::nullopt;
  }
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(whole.c_str(), &end, LC_C_LOCALE);
  const bool fits = errno != ERANGE || (value != 0 && std::isfinite(value));
  return fits && end == whole.data() + whole.size() ? std::optional(value) : std::nullopt;
#else
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
#endif
}

Value parse_float(Args args, Arena& arena) {
  Reader reader(args[0].text);
  const bool negative = reader.take_sign();
  const std::string_view text = reader.rest();
  const std::optional<double> value = text.starts_with('-') ? std::nullopt : read_double(text);
  if (!value) return unreadable(args[0].text, "a float", arena);
  return Value(negative ? -*value : *value);
}

Value parse_boolean(Args args, Arena& arena) {
  Reader reader(args[0].text);
  const bool yes = reader.take("true") || reader.take("t") || reader.take("1");
  const bool known = yes || reader.take("false") || reader.take("f") || reader.take("0");
  return known && reader.done() ? Value(yes) : unreadable(args[0].text, "a boolean", arena);
}

Value format_boolean(Args args, Arena&) {
  return Value(std::string_view(args[0].boolean ? "true" : "false"));
}

// (value, scale)
Value format_exact(Args args, Arena& arena) {
  const size_t scale = static_cast<size_t>(args[1].integer);
  std::string digits = digits_of(magnitude(exact(args[0])));
  if (digits.size() <= scale) digits = std::string(scale + 1 - digits.size(), '0') + digits;
  std::string text = exact(args[0]) < 0 ? "-" : "";
  text.append(digits, 0, digits.size() - scale);
  if (scale > 0) text.append(".").append(digits, digits.size() - scale);
  return Value(arena.copy(text));
}

// (value, whether it is a REAL, whether to write 1.5E0)
Value format_float(Args args, Arena& arena) {
  const double value = args[0].real;
  if (std::isnan(value)) return Value(std::string_view("NaN"));
  if (std::isinf(value)) return Value(std::string_view(value < 0 ? "-Infinity" : "Infinity"));
  const auto format = args[2].boolean ? std::chars_format::scientific : std::chars_format::fixed;
  const std::string text =
      args[1].boolean ? shortest(static_cast<float>(value), format) : shortest(value, format);
  if (!args[2].boolean) return Value(arena.copy(text));
  const size_t mark = text.find('e');
  std::string result = text.substr(0, mark);
  if (value != 0 && result.find('.') == std::string::npos) result += ".0";
  result.append("E").append(std::to_string(std::stoi(text.substr(mark + 1))));
  return Value(arena.copy(result));
}

// (value, scale): the nearest double.
Value wide_to_float(Args args, Arena&) {
  constexpr Magnitude kExactMantissa = Magnitude{1} << 53;
  constexpr int64_t kExactPower = 18;
  const Wide value = exact(args[0]);
  const int64_t scale = args[1].integer;
  if (scale == 0) return Value(static_cast<double>(value));
  if (magnitude(value) <= kExactMantissa && scale <= kExactPower) {
    return Value(static_cast<double>(static_cast<int64_t>(value)) /
                 static_cast<double>(static_cast<int64_t>(power_of_ten(scale))));
  }
  const std::string text = digits_of(magnitude(value)).append("e-").append(std::to_string(scale));
  const double size = read_double(text).value_or(0);
  return Value(value < 0 ? -size : size);
}

// (value, scale, least, greatest). With decimal places, a double counts as what it prints as.
Value float_to_wide(Args args, Arena&) {
  const double value = args[0].real;
  if (!std::isfinite(value)) return Value::failure("NaN or infinity as an exact number");
  if (std::abs(value) > static_cast<double>(kTooLarge)) return overflow();
  const int64_t scale = args[1].integer;
  const Value result =
      scale == 0 ? Value(static_cast<Wide>(std::round(value)))
                 : read_exact(shortest(value, std::chars_format::scientific), scale, false);
  return within(result, args[2], args[3]);
}

constexpr ScalarFunction kNumberTextFunctions[] = {
    {"parse_exact", parse_exact},     {"parse_float", parse_float},
    {"parse_boolean", parse_boolean}, {"format_exact", format_exact},
    {"format_float", format_float},   {"wide_to_float", wide_to_float},
    {"float_to_wide", float_to_wide}, {"format_boolean", format_boolean},
};

}  // namespace

Family number_text_functions() { return kNumberTextFunctions; }

}  // namespace spectre::functions
