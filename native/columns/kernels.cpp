#include "columns/kernels.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace spectre {
namespace {

struct Portable {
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

  static Mask lanes_without(const Mask* words, Mask bits) {
    Mask lanes = 0;
    for (int lane = 0; lane < kLanes; ++lane) lanes |= Mask{(words[lane] & bits) == 0} << lane;
    return lanes;
  }
};

#ifdef __x86_64__

struct Avx2 {
  // All ones in the lanes that hold; for integers, NotEqual and LessEqual are left inverted.
  template <Comparison kOp>
  [[gnu::target("avx2")]] static __m256 compare_four(const double* left, const double* right) {
    constexpr int kPredicates[] = {_CMP_EQ_OQ, _CMP_NEQ_UQ, _CMP_LT_OQ, _CMP_LE_OQ};
    constexpr int kPredicate = kPredicates[static_cast<int>(kOp)];
    return _mm256_castpd_ps(
        _mm256_cmp_pd(_mm256_loadu_pd(left), _mm256_loadu_pd(right), kPredicate));
  }

  template <Comparison kOp>
  [[gnu::target("avx2")]] static __m256 compare_four(const int64_t* left, const int64_t* right) {
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(left));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(right));
    if (kOp == Comparison::Less) return _mm256_castsi256_ps(_mm256_cmpgt_epi64(b, a));
    if (kOp == Comparison::LessEqual) return _mm256_castsi256_ps(_mm256_cmpgt_epi64(a, b));
    return _mm256_castsi256_ps(_mm256_cmpeq_epi64(a, b));
  }

  // Narrows 32 results to bytes, so that one instruction extracts all their bits.
  [[gnu::target("avx2"), gnu::always_inline]] static Mask bits_of(const __m256 (&fours)[8]) {
    __m256i eights[4];
    for (int i = 0; i < 4; ++i) {
      eights[i] = _mm256_castps_si256(_mm256_shuffle_ps(fours[2 * i], fours[2 * i + 1], 0x88));
    }
    // Packing works within each 128-bit half, which leaves pairs of lanes interleaved.
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(eights[0], eights[1]),
                                             _mm256_packs_epi32(eights[2], eights[3]));
    const __m256i interleave = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
    const __m256i ordered = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(bytes, 0xD8), interleave);
    return static_cast<uint32_t>(_mm256_movemask_epi8(ordered));
  }

  template <Comparison kOp, class T>
  [[gnu::target("avx2")]] static Mask compare(const T* left, const T* right) {
    Mask bits = 0;
    for (int half = 0; half < kLanes; half += 32) {
      __m256 fours[8];
      for (int i = 0; i < 8; ++i)
        fours[i] = compare_four<kOp>(left + half + 4 * i, right + half + 4 * i);
      bits |= bits_of(fours) << half;
    }
    constexpr bool kInverted = kOp == Comparison::NotEqual || kOp == Comparison::LessEqual;
    return std::is_integral_v<T> && kInverted ? ~bits : bits;
  }

  template <Arithmetic kOp, Comparison kTest>
  [[gnu::target("avx2")]] static Mask fused(const double* left, const double* right,
                                            const double* other, FusedComparison form) {
    constexpr int kPredicate = kTest == Comparison::Less ? _CMP_LT_OQ : _CMP_LE_OQ;
    const __m256d dropped = _mm256_set1_pd(form.is_absolute ? -0.0 : 0.0);
    Mask bits = 0;
    for (int half = 0; half < kLanes; half += 32) {
      __m256 fours[8];
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) {
        const int lane = half + 4 * i;
        const __m256d a = _mm256_loadu_pd(left + lane), b = _mm256_loadu_pd(right + lane);
        using enum Arithmetic;
        const __m256d exact = kOp == Add        ? a + b
                              : kOp == Subtract ? a - b
                              : kOp == Multiply ? a * b
                                                : a / b;
        const __m256d value = _mm256_andnot_pd(dropped, exact),
                      bound = _mm256_loadu_pd(other + lane);
        fours[i] = _mm256_castpd_ps(form.is_on_right ? _mm256_cmp_pd(bound, value, kPredicate)
                                                     : _mm256_cmp_pd(value, bound, kPredicate));
      }
      bits |= bits_of(fours) << half;
    }
    return bits;
  }

  [[gnu::target("avx2")]] static Mask lanes_without(const Mask* words, Mask bits) {
    const __m256i wanted = _mm256_set1_epi64x(static_cast<int64_t>(bits));
    Mask lanes = 0;
    for (int half = 0; half < kLanes; half += 32) {
      __m256 fours[8];
      for (int i = 0; i < 8; ++i) {
        const __m256i own = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(words + half) + i);
        fours[i] = _mm256_castsi256_ps(_mm256_cmpeq_epi64(own & wanted, _mm256_setzero_si256()));
      }
      lanes |= bits_of(fours) << half;
    }
    return lanes;
  }

  // The compiler vectorises this loop; IEEE 754 fixes every bit of its results.
  template <Arithmetic kOp>
  [[gnu::target("avx2")]] static void arithmetic(const double* left, const double* right,
                                                 double* __restrict out) {
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) calculate<kOp>(left[lane], right[lane], out[lane]);
  }
};

#endif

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
           Set::template arithmetic<Negate>, Set::template arithmetic<Absolute>},
          {{Set::template fused<Add, Less>, Set::template fused<Add, LessEqual>},
           {Set::template fused<Subtract, Less>, Set::template fused<Subtract, LessEqual>},
           {Set::template fused<Multiply, Less>, Set::template fused<Multiply, LessEqual>},
           {Set::template fused<Divide, Less>, Set::template fused<Divide, LessEqual>}},
          Set::lanes_without,
          name};
}

}  // namespace

const Kernels& select_kernels([[maybe_unused]] bool allow_vector) {
#ifdef __x86_64__
  static constexpr Kernels kAvx2 = kernels_of<Avx2>("avx2");
  if (allow_vector && __builtin_cpu_supports("avx2")) return kAvx2;
#endif
  static constexpr Kernels kPortable = kernels_of<Portable>("portable");
  return kPortable;
}

}  // namespace spectre
