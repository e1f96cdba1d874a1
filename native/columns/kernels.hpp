// Loops over exactly 64 lanes, in a portable and an AVX2 build that give the same bits.
#pragma once

#include "support/bits.hpp"

namespace spectre {

enum class Comparison : uint8_t { Equal, NotEqual, Less, LessEqual };
enum class Arithmetic : uint8_t { Add, Subtract, Multiply, Divide, Negate, Absolute };

// `left op right`, or its absolute value, on one side of < or <=.
struct FusedComparison {
  Arithmetic op;  // Binary.
  bool is_absolute;
  bool is_on_right;
  bool allows_equal;
};

struct Kernels {
  // Indexed by Comparison.
  Mask (*compare_integers[4])(const int64_t*, const int64_t*);
  Mask (*compare_floats[4])(const double*, const double*);
  // Indexed by Arithmetic. A unary one ignores its second operand.
  void (*float_arithmetic[6])(const double*, const double*, double*);
  // Indexed by `op` and `allows_equal`. It stores nothing between the steps.
  Mask (*compare_fused[4][2])(const double* left, const double* right, const double* other,
                              FusedComparison);
  // The lanes that have none of these bits.
  Mask (*lanes_without)(const Mask* words, Mask bits);
  const char* name;
};

// The widest that this processor runs, or the portable ones.
const Kernels& select_kernels(bool allow_vector);

template <Comparison kOp, class T>
constexpr bool holds(const T& left, const T& right) {
  if constexpr (kOp == Comparison::Equal) return left == right;
  if constexpr (kOp == Comparison::NotEqual) return left != right;
  if constexpr (kOp == Comparison::Less) return left < right;
  return left <= right;
}

template <Arithmetic kOp, class T>
[[gnu::always_inline]] inline void calculate(const T& left, const T& right, T& result) {
  if constexpr (kOp == Arithmetic::Add) result = left + right;
  if constexpr (kOp == Arithmetic::Subtract) result = left - right;
  if constexpr (kOp == Arithmetic::Multiply) result = left * right;
  if constexpr (kOp == Arithmetic::Divide) result = left / right;
  if constexpr (kOp == Arithmetic::Negate) result = -left;
  if constexpr (kOp == Arithmetic::Absolute) result = __builtin_fabs(left);
}

}  // namespace spectre
