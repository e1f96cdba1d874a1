// The kernels, for any instruction set that xsimd knows. This file is compiled once for each, with
// that set's flags, and with its name in SPECTRE_TARGET.
//
// All its functions are its own or inlined, or the linker could give one to code for another set.
#include "columns/kernels.hpp"

// g++ 12 mistakes the undefined vectors in its own AVX-512 header for a fault.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

namespace spectre {
namespace {

using Floats = xsimd::batch<double>;
using Words = xsimd::batch<Mask>;
constexpr int kWidth = Floats::size;

template <class T>
[[gnu::always_inline]] inline auto load(const T* values, int lane) {
  return xsimd::batch<T>::load_unaligned(values + lane);
}

// `test(lane)` compares the lanes from that one on.
template <class Test>
[[gnu::always_inline]] inline Mask lanes_where(Test test) {
  Mask bits = 0;
#pragma GCC unroll 32
  for (int lane = 0; lane < kLanes; lane += kWidth) bits |= Mask{test(lane).mask()} << lane;
  return bits;
}

template <Arithmetic kOp>
[[gnu::always_inline]] inline Floats calculated(const double* left, const double* right, int lane) {
  Floats result;
  if constexpr (kOp == Arithmetic::Absolute) {
    result = xsimd::abs(load(left, lane));
  } else if constexpr (kOp ==
                       Arithmetic::Negate) {  // Not from zero, which would lose the sign of one.
    result = load(left, lane) ^ Floats(-0.0);
  } else if constexpr (kOp == Arithmetic::SquareRoot) {
    result = xsimd::sqrt(load(left, lane));
  } else {
    calculate<kOp>(load(left, lane), load(right, lane), result);
  }
  return result;
}

struct Vector {
  template <Comparison kOp, class T>
  static Mask compare(const T* left, const T* right) {
    // Some sets have only the ordered "not equal", which is false of NaN.
    if constexpr (kOp == Comparison::NotEqual) return ~compare<Comparison::Equal>(left, right);
    return lanes_where([=](int lane) { return holds<kOp>(load(left, lane), load(right, lane)); });
  }

  template <Arithmetic kOp>
  static void arithmetic(const double* left, const double* right, double* out) {
#pragma GCC unroll 32
    for (int lane = 0; lane < kLanes; lane += kWidth)
      calculated<kOp>(left, right, lane).store_unaligned(out + lane);
  }

  template <Arithmetic kOp, Comparison kTest>
  static Mask fused(const double* left, const double* right, const double* other,
                    FusedComparison form) {
    const Floats kept(__builtin_bit_cast(double, kAll >> form.is_absolute));
    const auto value = [=](int lane) { return calculated<kOp>(left, right, lane) & kept; };
    return form.is_on_right
               ? lanes_where([=](int lane) { return holds<kTest>(load(other, lane), value(lane)); })
               : lanes_where(
                     [=](int lane) { return holds<kTest>(value(lane), load(other, lane)); });
  }

  static void short_keys(const int32_t* offsets, uint64_t* heads) {
    using Bytes = xsimd::batch<int8_t>;
    uint64_t lengths[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {  // The compiler vectorises this.
      const int32_t length = offsets[lane + 1] - offsets[lane];
      lengths[lane] = static_cast<uint32_t>(length < 8 ? length : 8);
    }
    // Of each byte in its text. The eighth is never kept.
    const Bytes places = xsimd::bitwise_cast<int8_t>(Words(0x0806050403020100));
    const auto swapped = [](Words words, int bits, Mask low) {
      return (words & Words(low)) << bits | (words >> bits & Words(low));
    };
    for (int lane = 0; lane < kLanes; lane += kWidth) {
      Words ends = load(lengths, lane);
      ends |= ends << 8;
      ends |= ends << 16;
      ends |= ends << 32;
      const Bytes head = xsimd::bitwise_cast<int8_t>(load(heads, lane));
      Words key = xsimd::bitwise_cast<Mask>(
          xsimd::select(places < xsimd::bitwise_cast<int8_t>(ends), head, Bytes(0)));
      key = swapped(swapped(key, 8, 0x00FF00FF00FF00FF), 16, 0x0000FFFF0000FFFF);
      (key << 32 | key >> 32 | load(lengths, lane)).store_unaligned(heads + lane);
    }
  }

  static Mask lanes_without(const Mask* words, Mask bits) {
    return lanes_where([=](int lane) { return (load(words, lane) & Words(bits)) == Words(0); });
  }
};

}  // namespace

#define SPECTRE_TEXT(name) #name
#define SPECTRE_NAME(name) SPECTRE_TEXT(name)

namespace SPECTRE_TARGET {
extern const Kernels kKernels;
constinit const Kernels kKernels = kernels_of<Vector>(SPECTRE_NAME(SPECTRE_TARGET));
}  // namespace SPECTRE_TARGET

}  // namespace spectre
