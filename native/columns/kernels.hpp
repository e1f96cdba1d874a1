// Loops over exactly 64 lanes, in scalar and vector builds that all give the same bits.
#pragma once

#include <vector>

#include "support/bits.hpp"

namespace spectre {

enum class Comparison : uint8_t { Equal, NotEqual, Less, LessEqual };
enum class Arithmetic : uint8_t { Add, Subtract, Multiply, Divide, Negate, Absolute, SquareRoot };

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
  void (*float_arithmetic[7])(const double*, const double*, double*);
  // Indexed by `op` and `allows_equal`. It stores nothing between the steps.
  Mask (*compare_fused[4][2])(const double* left, const double* right, const double* other,
                              FusedComparison);
  // The lanes that have none of these bits.
  Mask (*lanes_without)(const Mask* words, Mask bits);
  // Turns the first eight bytes of texts into their short keys. It takes 65 offsets.
  void (*short_keys)(const int32_t* offsets, uint64_t* heads);
  const char* name;
};

// Those that this processor runs, from the scalar ones to the widest.
std::vector<const Kernels*> usable_kernels();
// The widest, or the scalar ones.
const Kernels& select_kernels(bool allow_vector);

template <Comparison kOp, class T>
[[gnu::always_inline]] constexpr auto holds(const T& left, const T& right) {
  if constexpr (kOp == Comparison::Equal) return left == right;
  if constexpr (kOp == Comparison::NotEqual) return left != right;
  if constexpr (kOp == Comparison::Less) return left < right;
  if constexpr (kOp == Comparison::LessEqual) return left <= right;
}

template <Arithmetic kOp, class T>
[[gnu::always_inline]] inline void calculate(const T& left, const T& right, T& result) {
  if constexpr (kOp == Arithmetic::Add) result = left + right;
  if constexpr (kOp == Arithmetic::Subtract) result = left - right;
  if constexpr (kOp == Arithmetic::Multiply) result = left * right;
  if constexpr (kOp == Arithmetic::Divide) result = left / right;
  if constexpr (kOp == Arithmetic::Negate) result = -left;
  if constexpr (kOp == Arithmetic::Absolute) result = __builtin_fabs(left);
  if constexpr (kOp == Arithmetic::SquareRoot) result = __builtin_sqrt(left);
}

// From the eight bytes at a text's start: see `short_key`.
inline uint64_t short_key_of(uint64_t head, uint64_t length) {
  static constexpr uint64_t kKept[] = {0,          kAll << 56, kAll << 48, kAll << 40, kAll << 32,
                                       kAll << 24, kAll << 16, kAll << 8,  kAll << 8};
  length = length < 8 ? length : 8;
  return (__builtin_bswap64(head) & kKept[length]) | length;
}

template <class Set>
constexpr Kernels kernels_of(const char* name) {
  using enum Comparison;
  using enum Arithmetic;
  return {{Set::template compare<Equal>, Set::template compare<NotEqual>,
           Set::template compare<Less>, Set::template compare<LessEqual>},
          {Set::template compare<Equal>, Set::template compare<NotEqual>,
           Set::template compare<Less>, Set::template compare<LessEqual>},
          {Set::template arithmetic<Add>, Set::template arithmetic<Subtract>,
           Set::template arithmetic<Multiply>, Set::template arithmetic<Divide>,
           Set::template arithmetic<Negate>, Set::template arithmetic<Absolute>,
           Set::template arithmetic<SquareRoot>},
          {{Set::template fused<Add, Less>, Set::template fused<Add, LessEqual>},
           {Set::template fused<Subtract, Less>, Set::template fused<Subtract, LessEqual>},
           {Set::template fused<Multiply, Less>, Set::template fused<Multiply, LessEqual>},
           {Set::template fused<Divide, Less>, Set::template fused<Divide, LessEqual>}},
          Set::lanes_without,
          Set::short_keys,
          name};
}

}  // namespace spectre
