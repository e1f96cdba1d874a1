// The scalar functions, which the evaluator applies one row at a time.
#pragma once

#include <span>
#include <string_view>

#include "columns/arena.hpp"
#include "columns/value.hpp"

namespace spectre {

struct ScalarFunction {
  std::string_view name;
  // Pure, and reports bad arguments by Value::failure. The binder has checked the kinds. The result
  // may refer to the arguments' storage or to the arena.
  Value (*apply)(std::span<const Value> args, Arena& arena);
  // Otherwise a NULL argument gives NULL without a call.
  bool accepts_null = false;
};

// Null if there is none of that name.
const ScalarFunction* find_scalar_function(std::string_view name);

}  // namespace spectre
