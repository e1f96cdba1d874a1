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
    places_.assign(1, root);
    frontier_.assign(1, {1.0, 0});
    while (!frontier_.empty()) {
      std::ranges::pop_heap(frontier_, kIsBehind);
      const auto [probability, number] = frontier_.back();
      frontier_.pop_back();
      const auto offer = [&, above = probability](const Place& child, double edge) {
        frontier_.push_back({above * edge, places_.size()});
        places_.push_back(child);
        std::ranges::push_heap(frontier_, kIsBehind);
      };
      if (!visit(Place(places_[number]), probability, offer)) return;
    }
  }

 private:
  // The places stay out of the heap, which moves its entries often.
  struct Candidate {
    double probability;
    size_t number;
  };

  static constexpr auto kIsBehind = [](Candidate a, Candidate b) {
    return a.probability != b.probability ? a.probability < b.probability : a.number > b.number;
  };

  std::vector<Place> places_;
  std::vector<Candidate> frontier_;
};

}  // namespace spectre
