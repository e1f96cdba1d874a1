// Decimals as unscaled integers of at most 38 digits.
#pragma once

#include "expr/functions/families.hpp"

namespace spectre::functions {

__extension__ typedef unsigned __int128 Magnitude;

inline constexpr int64_t kMaxDigits = 38;

// `exponent` is from 0 to kMaxDigits.
constexpr Wide power_of_ten(int64_t exponent) {
  Wide power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// The least magnitude that does not fit.
inline constexpr Magnitude kTooLarge = power_of_ten(kMaxDigits);

inline Magnitude magnitude(Wide value) {
  return value < 0 ? -static_cast<Magnitude>(value) : static_cast<Magnitude>(value);
}

inline Value signed_value(Magnitude size, bool negative) {
  if (size >= kTooLarge) return overflow();
  return Value(negative ? -static_cast<Wide>(size) : static_cast<Wide>(size));
}

inline Value checked_wide(Wide value) { return signed_value(magnitude(value), value < 0); }

inline Value within(const Value& value, const Value& low, const Value& high) {
  if (value.failed()) return value;
  const bool fits = exact(low) <= exact(value) && exact(value) <= exact(high);
  return fits ? value : Value::failure("a value out of its type's range");
}

}  // namespace spectre::functions
