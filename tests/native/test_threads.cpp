#include <doctest/doctest.h>

#include <latch>
#include <set>

#include "threads/team.hpp"

using namespace spectre;

TEST_CASE("teams on several threads each do every task once") {
  std::vector<std::vector<int>> done(3, std::vector<int>(100));
  std::vector<std::jthread> callers;
  for (std::vector<int>& own : done) {
    callers.emplace_back([&own] {
      for (int round = 0; round < 40; ++round) {
        Interrupt interrupt;
        Team(4, interrupt).for_each(own.size(), [&](size_t task, int) { ++own[task]; });
      }
    });
  }
  callers.clear();
  CHECK(done == std::vector(3, std::vector(100, 40)));
}

TEST_CASE("of several errors, the first task's is thrown") {
  Interrupt interrupt;
  const auto task = [](size_t index, int) {
    if (index >= 17) throw DataError(std::to_string(index), kNoRow);
  };
  for (int round = 0; round < 50; ++round)
    CHECK_THROWS_WITH(Team(4, interrupt).for_each(99, task), "17");
}

TEST_CASE("an interrupt stops every worker") {
  Interrupt interrupt([] { throw std::domain_error("stop"); });
  const auto forever = [&](int) {
    for (;;) interrupt.check();
  };
  CHECK_THROWS_AS(Team(3, interrupt).run(3, forever), std::domain_error);
}

// A claim is a lock on a file of its own opening, so two in one process are as two processes.
TEST_CASE("no two holders claim one core") {
  const std::vector<int> cores = allowed_cores();
  const CoreClaims first(cores, 1), second(cores, cores.size()), third(cores, cores.size());
  std::multiset<int> claimed;
  for (const CoreClaims* claims : {&first, &second, &third})
    claimed.insert(claims->cores().begin(), claims->cores().end());
  for (const int core : claimed) CHECK(claimed.count(core) == 1);
  WARN(claimed.size() == cores.size());  // Unless another process holds some.
}

TEST_CASE("a worker is pinned to a core of its own, or floats in the caller's mask") {
  const auto mask = [] {
    const std::vector<int> cores = allowed_cores();
    return std::set(cores.begin(), cores.end());
  };
  const std::set<int> allowed = mask();
  std::vector<std::set<int>> masks(allowed.size() + 1);
  std::latch all_came(std::ssize(masks));
  Interrupt interrupt;
  Team(masks.size(), interrupt).run(masks.size(), [&](int worker) {
    masks[worker] = mask();
    all_came.arrive_and_wait();
  });
  CHECK(mask() == allowed);
  CHECK(masks.back() == allowed);
  for (const std::set<int>& own : masks) {
    CHECK(std::ranges::includes(allowed, own));
    CHECK((own == allowed || (own.size() == 1 && std::ranges::count(masks, own) == 1)));
  }
}
