// Calls a C function whose signature is known only at run time.
//
// On x86-64 and ARM64, integers and pointers are passed in one set of registers and doubles in
// another, each in order, and a function ignores those that it does not take. So one prototype
// with all of these registers serves for every signature that fits in them.
#pragma once

#include <string>

#include "columns/arena.hpp"

namespace spectre {

// Types are letters: d double, l int64_t, i int, b bool, s const char*, u the user's void*. An
// integer followed by `a` is the number of arguments and a pointer to them all, as doubles.
struct ForeignFunction {
  uintptr_t address = 0;
  uintptr_t user_data = 0;
  char result = 'd';
  std::string parameters;
  Kind kind = Kind::Float;

  // The binder has checked the arguments' kinds, and that they fit in the registers.
  Value operator()(std::span<const Value> args, Arena& arena) const;
};

}  // namespace spectre
