// Each instruction set that this processor runs, against the scalar kernels.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "columns/kernels.hpp"

namespace spectre {
namespace {

// One more than a block, so that the blocks under test are not aligned.
template <class T>
using Lanes = std::array<T, kLanes + 1>;

template <class T>
Lanes<T> draw(std::mt19937_64& random, const std::vector<T>& special) {
  Lanes<T> lanes;
  for (T& lane : lanes)
    lane = random() % 4 == 0 ? std::bit_cast<T>(random()) : special[random() % special.size()];
  return lanes;
}

void compare_kernels(const Kernels& tested, const Kernels& scalar, std::mt19937_64& random) {
  using Int = std::numeric_limits<int64_t>;
  const std::vector<int64_t> integers{0, 1, -1, 1 << 30, Int::min(), Int::max(), int64_t{1} << 32};
  const std::vector<double> floats{0.0, -0.0,     1,         -1,     0.1,  3,
                                   NAN, INFINITY, -INFINITY, 5e-324, 1e308};
  const Lanes<int64_t> i = draw(random, integers), j = draw(random, integers);
  const Lanes<double> x = draw(random, floats), y = draw(random, floats), z = draw(random, floats);
  for (int op = 0; op < 4; ++op) {
    REQUIRE(tested.compare_integers[op](&i[1], &j[0]) == scalar.compare_integers[op](&i[1], &j[0]));
    REQUIRE(tested.compare_floats[op](&x[1], &y[0]) == scalar.compare_floats[op](&x[1], &y[0]));
    for (int flags = 0; flags < 8; ++flags) {
      const FusedComparison form{Arithmetic(op), bool(flags & 1), bool(flags & 2), bool(flags & 4)};
      REQUIRE(tested.compare_fused[op][form.allows_equal](&x[1], &y[0], &z[1], form) ==
              scalar.compare_fused[op][form.allows_equal](&x[1], &y[0], &z[1], form));
    }
  }
  for (size_t op = 0; op < std::size(scalar.float_arithmetic); ++op) {
    Lanes<double> found{}, expected{};
    tested.float_arithmetic[op](&x[1], &y[0], &found[1]);
    scalar.float_arithmetic[op](&x[1], &y[0], &expected[1]);
    const auto bits = [](double value) {
      return std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value);
    };
    REQUIRE(std::ranges::equal(found, expected, {}, bits, bits));
  }
  std::array<int32_t, kLanes + 1> offsets{};
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane + 1] = offsets[lane] + random() % 12;
  auto found = std::bit_cast<Lanes<uint64_t>>(x), expected = found;
  tested.short_keys(offsets.data(), &found[1]);
  scalar.short_keys(offsets.data(), &expected[1]);
  REQUIRE(found == expected);
  const auto* words = reinterpret_cast<const Mask*>(&i[1]);
  const Mask wanted = bit_of(random() % kLanes) | bit_of(random() % kLanes);
  REQUIRE(tested.lanes_without(words, wanted) == scalar.lanes_without(words, wanted));
}

TEST_CASE("vector kernels give the bits of the scalar ones") {
  std::mt19937_64 random(1);
  for (const Kernels* tested : usable_kernels()) {
    MESSAGE("kernels: ", std::string(tested->name));
    for (int round = 0; round < 500; ++round)
      compare_kernels(*tested, select_kernels(false), random);
  }
}

}  // namespace
}  // namespace spectre
