#include "expr/foreign.hpp"

namespace spectre {
namespace {

struct Registers {
  intptr_t words[6] = {};
  double reals[8] = {};

  template <class Result>
  Result call(uintptr_t address) const {
    using Prototype = Result(intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, intptr_t, double,
                             double, double, double, double, double, double, double);
    return reinterpret_cast<Prototype*>(address)(words[0], words[1], words[2], words[3], words[4],
                                                 words[5], reals[0], reals[1], reals[2], reals[3],
                                                 reals[4], reals[5], reals[6], reals[7]);
  }
};

}  // namespace

Value ForeignFunction::operator()(std::span<const Value> args, Arena& arena) const {
  Registers registers;
  intptr_t* word = registers.words;
  double* real = registers.reals;
  if (parameters.size() > 1 && parameters[1] == 'a') {
    const std::span<double> values = arena.allocate<double>(args.size());
    std::ranges::transform(args, values.begin(), [](const Value& arg) { return arg.real; });
    *word++ = std::ssize(args);
    *word++ = reinterpret_cast<intptr_t>(values.data());
  } else {
    for (const Value& arg : args) {
      if (arg.kind == Kind::Float) {
        *real++ = arg.real;
      } else if (arg.kind == Kind::Text) {
        *word++ = reinterpret_cast<intptr_t>(arena.copy(arg.text).data());
      } else {
        *word++ = arg.kind == Kind::Bool ? arg.boolean : arg.integer;
      }
    }
  }
  if (parameters.ends_with('u')) *word = static_cast<intptr_t>(user_data);

  if (result == 'd') return Value(registers.call<double>(address));
  if (result == 'b') return Value(registers.call<bool>(address));
  const int64_t integer =
      result == 'i' ? registers.call<int32_t>(address) : registers.call<int64_t>(address);
  return kind == Kind::Bool ? Value(integer != 0) : Value(integer);
}

}  // namespace spectre
