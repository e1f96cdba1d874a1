// Visits a tree in descending order of survival probability.
//
// A node's probability is the product of the edges above it, so no child outranks its parent: the
// tree is a heap, and a best-first walk finds the k likeliest nodes in O(k log k).
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace spectre {

template <class Place>
class Ranking {
 public:
  // `visit(place, probability, offer)` calls `offer(child, edge_probability)` for each child, and
  // returns false to end the walk. Of equally likely places, the one offered first comes first.
  template <class Visit>
  void walk(Place root, Visit visit) {
    frontier_.assign(1, {1.0, 0, root});
    for (int64_t offered = 1; !frontier_.empty();) {
      std::ranges::pop_heap(frontier_, is_behind);
      const Candidate best = frontier_.back();
      frontier_.pop_back();
      const auto offer = [&](Place child, double edge) {
        frontier_.push_back({best.probability * edge, offered++, child});
        std::ranges::push_heap(frontier_, is_behind);
      };
      if (!visit(best.place, best.probability, offer)) return;
    }
  }

 private:
  struct Candidate {
    double probability;
    int64_t arrival;
    Place place;
  };

  static bool is_behind(const Candidate& a, const Candidate& b) {
    return a.probability != b.probability ? a.probability < b.probability : a.arrival > b.arrival;
  }

  std::vector<Candidate> frontier_;
};

}  // namespace spectre
