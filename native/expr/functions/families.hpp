// The tables of scalar functions, and what their definitions share.
#pragma once

#include <span>

#include "expr/functions/registry.hpp"

namespace spectre::functions {

using Args = std::span<const Value>;
using Family = std::span<const ScalarFunction>;

Family calendar_functions();
Family collection_functions();
Family exact_functions();
Family float_functions();
Family json_functions();
Family list_functions();
Family network_functions();
Family number_text_functions();
Family shortcut_functions();
Family string_functions();
Family time_text_functions();

// Where a function takes an exact number, it may be an Int or a Wide.
inline Wide exact(const Value& value) {
  return value.kind == Kind::Wide ? value.wide : value.integer;
}

inline Value list_of(Args items, Arena& arena) {
  const std::span<Value> copy = arena.allocate<Value>(items.size());
  std::ranges::copy(items, copy.begin());
  return Value(List{copy.data(), copy.size()});
}

inline Value overflow() { return Value::failure("overflow"); }

// `divisor` is positive.
template <class T>
constexpr T floor_div(T value, T divisor) {
  return value / divisor - (value % divisor < 0);
}

template <class T>
constexpr T floor_mod(T value, T divisor) {
  const T rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

inline Value checked_int(Wide value) {
  return value == static_cast<int64_t>(value) ? Value(static_cast<int64_t>(value)) : overflow();
}

}  // namespace spectre::functions
