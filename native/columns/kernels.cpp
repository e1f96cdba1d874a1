#include "columns/kernels.hpp"

namespace spectre {
namespace {

struct Scalar {
  template <Comparison kOp, class T>
  static Mask compare(const T* left, const T* right) {
    Mask bits = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      bits |= Mask{holds<kOp>(left[lane], right[lane])} << lane;
    }
    return bits;
  }

  template <Arithmetic kOp>
  static void arithmetic(const double* left, const double* right, double* __restrict out) {
    for (int lane = 0; lane < kLanes; ++lane) calculate<kOp>(left[lane], right[lane], out[lane]);
  }

  template <Arithmetic kOp, Comparison kTest>
  static Mask fused(const double* left, const double* right, const double* other,
                    FusedComparison form) {
    double values[kLanes];
    arithmetic<kOp>(left, right, values);
    for (double& value : values) value = form.is_absolute ? __builtin_fabs(value) : value;
    return form.is_on_right ? compare<kTest>(other, values) : compare<kTest>(values, other);
  }

  static void short_keys(const int32_t* offsets, uint64_t* heads) {
    for (int lane = 0; lane < kLanes; ++lane)
      heads[lane] = short_key_of(heads[lane], offsets[lane + 1] - offsets[lane]);
  }

  static Mask lanes_without(const Mask* words, Mask bits) {
    Mask lanes = 0;
    for (int lane = 0; lane < kLanes; ++lane) lanes |= Mask{(words[lane] & bits) == 0} << lane;
    return lanes;
  }
};

constexpr Kernels kScalar = kernels_of<Scalar>("scalar");

}  // namespace

// From vector/kernels.cpp.
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}
namespace neon {
extern const Kernels kKernels;
}

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable{&kScalar};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) usable.push_back(&avx2::kKernels);
  if (__builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw"))
    usable.push_back(&avx512::kKernels);
#elif defined(__aarch64__)
  usable.push_back(&neon::kKernels);
#endif
  return usable;
}

const Kernels& select_kernels(bool allow_vector) {
  static const Kernels& widest = *usable_kernels().back();
  return allow_vector ? widest : kScalar;
}

}  // namespace spectre
