// Comparisons and arithmetic, on 64 lanes or on one.
#pragma once

#include <stdexcept>

#include "expr/evaluator.hpp"

namespace spectre {

// For operations of one or two arguments that are NULL, or fail, where an argument is or does.
inline void inherit_masks(Register& target) {
  target.nulls = target.args[0]->nulls | target.args[1]->nulls;
  target.failed = target.args[0]->failed | target.args[1]->failed;
}

template <int kWidth>
Mask live_lanes(const Register& target, const Evaluator& evaluator) {
  return (kWidth == 1 ? 1 : evaluator.active()) & target.present();
}

template <int kWidth, Comparison kOp, class T>
void compare_lanes(Register& target, Evaluator& evaluator) {
  inherit_masks(target);
  const T *left = target.args[0]->as<T>(), *right = target.args[1]->as<T>();
  if constexpr (kWidth > 1 && std::is_same_v<T, int64_t>) {
    target.bits = evaluator.kernels().compare_integers[static_cast<int>(kOp)](left, right);
  } else if constexpr (kWidth > 1 && std::is_same_v<T, double>) {
    target.bits = evaluator.kernels().compare_floats[static_cast<int>(kOp)](left, right);
  } else {
    Mask bits = 0;
    for_each_lane(live_lanes<kWidth>(target, evaluator),
                  [&](int lane) { bits |= Mask{holds<kOp>(left[lane], right[lane])} << lane; });
    target.bits = bits;
  }
}

inline void compare_fused(Register& target, Evaluator& evaluator) {
  const auto& args = target.args;
  target.nulls = args[0]->nulls | args[1]->nulls | args[2]->nulls;
  target.failed = args[0]->failed | args[1]->failed | args[2]->failed;
  const FusedComparison form = *target.instruction->fused;
  target.bits = evaluator.kernels().compare_fused[static_cast<int>(form.op)][form.allows_equal](
      args[form.is_on_right]->as<double>(), args[form.is_on_right + 1]->as<double>(),
      args[form.is_on_right ? 0 : 2]->as<double>(), form);
}

template <Comparison kOp>
void compare_booleans(Register& target, Evaluator&) {
  inherit_masks(target);
  const Mask left = target.args[0]->bits, right = target.args[1]->bits;
  const Mask by_comparison[] = {~(left ^ right), left ^ right, ~left & right, ~left | right};
  target.bits = by_comparison[static_cast<int>(kOp)];
}

template <int kWidth, Comparison kOp>
Operation comparison_of(Kind kind) {
  switch (kind) {
    case Kind::Bool:
      return compare_booleans<kOp>;
    case Kind::Int:
      return compare_lanes<kWidth, kOp, int64_t>;
    case Kind::Float:
      return compare_lanes<kWidth, kOp, double>;
    case Kind::Wide:
      return compare_lanes<kWidth, kOp, Wide>;
    case Kind::Text:
      return compare_lanes<kWidth, kOp, std::string_view>;
    case Kind::List:
      break;
  }
  throw std::logic_error("lists are compared by functions");
}

template <int kWidth, Arithmetic kOp>
void calculate_floats(Register& target, Evaluator& evaluator) {
  inherit_masks(target);
  const double *left = target.args[0]->as<double>(), *right = target.args[1]->as<double>();
  if constexpr (kWidth == 1) {
    calculate<kOp>(*left, *right, *target.out<double>());
  } else {
    evaluator.kernels().float_arithmetic[static_cast<int>(kOp)](left, right, target.out<double>());
  }
}

// Returns whether the result does not exist.
template <Arithmetic kOp>
bool calculate_checked(int64_t left, int64_t right, int64_t& result) {
  using enum Arithmetic;
  if (kOp == Add) return __builtin_add_overflow(left, right, &result);
  if (kOp == Subtract) return __builtin_sub_overflow(left, right, &result);
  if (kOp == Multiply) return __builtin_mul_overflow(left, right, &result);
  if (kOp == Divide && right == 0) return true;
  if (kOp == Negate || (kOp == Absolute && left < 0) || (kOp == Divide && right == -1)) {
    return __builtin_sub_overflow(0, left, &result);
  }
  result = kOp == Divide ? left / right : left;
  return false;
}

template <int kWidth, Arithmetic kOp>
void calculate_integers(Register& target, Evaluator& evaluator) {
  inherit_masks(target);
  const int64_t *left = target.args[0]->as<int64_t>(), *right = target.args[1]->as<int64_t>();
  int64_t* results = target.out<int64_t>();
  for_each_lane(live_lanes<kWidth>(target, evaluator), [&](int lane) {
    if (!calculate_checked<kOp>(left[lane], right[lane], results[lane])) [[likely]]
      return;
    const bool by_zero = kOp == Arithmetic::Divide && right[lane] == 0;
    target.store(lane, Value::failure(by_zero ? "division by zero" : "integer overflow"));
  });
}

template <int kWidth, Arithmetic kOp>
Operation arithmetic_of(Kind kind) {
  return kind == Kind::Float ? calculate_floats<kWidth, kOp> : calculate_integers<kWidth, kOp>;
}

template <int kWidth>
void convert_to_float(Register& target, Evaluator&) {
  inherit_masks(target);
  std::copy_n(target.args[0]->as<int64_t>(), kWidth, target.out<double>());
}

}  // namespace spectre
