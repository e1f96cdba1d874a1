#include <doctest/doctest.h>

#include <random>

#include "speculate/ranking.hpp"

TEST_CASE("the top-k walk agrees with sorting every node") {
  struct Place {
    double probability;
    std::vector<std::pair<size_t, double>> children;
  };
  std::mt19937 random(1);
  spectre::Ranking<size_t> ranking;
  for (int round = 0; round < 300; ++round) {
    std::vector<Place> tree{{1, {}}};
    for (size_t parent = 0; parent < tree.size() && tree.size() < 200; ++parent) {
      const double completion = random() % 11 / 10.0;
      const bool is_split = random() % 3 > 0;
      for (const double edge :
           is_split ? std::vector{1 - completion, completion} : std::vector{1.0}) {
        tree[parent].children.emplace_back(tree.size(), edge);
        tree.push_back({tree[parent].probability * edge, {}});
      }
    }
    std::vector<double> expected, walked;
    for (const Place& place : tree) expected.push_back(place.probability);
    std::ranges::sort(expected, std::greater());
    expected.resize(1 + random() % 64);

    ranking.walk(0, [&](size_t place, double probability, auto offer) {
      REQUIRE(probability == tree[place].probability);
      walked.push_back(probability);
      for (const auto& [child, edge] : tree[place].children) offer(child, edge);
      return walked.size() < expected.size();
    });
    REQUIRE(walked == expected);
  }
}
