// PERMUTE means the alternation of all orders, the lexicographically first preferred.
//
// The search chooses each element only when its turn comes, which takes 2^n states instead of n!.
// That finds a match if and only if there is one, but where elements can match in several ways it
// may not be the preferred one. So once a match is known to exist, the order is settled place by
// place: the search runs again from the PERMUTE's first row with ever longer prefixes required,
// keeping for each place the first element that still leads to a match.
#pragma once

#include "match/search/frame_stack.hpp"

namespace spectre {

class PermuteOrders {
 public:
  PermuteOrders(Automaton& automaton, FrameStack& stack) : automaton_(automaton), stack_(stack) {}

  void clear() { ordering_.reset(); }
  // At an accept. Returns whether every order on the path is final. If not, the search goes on.
  bool settle();
  // After a frame was given up.
  void on_unwound() {
    if (ordering_ && stack_.size() == ordering_->frame + 1) try_next_order();
  }

 private:
  // The order that is being tried for the PERMUTE that a frame's option entered.
  struct Ordering {
    size_t frame;
    Row row;
    std::vector<int64_t> prefix;
  };

  void try_next_order();

  Automaton& automaton_;
  FrameStack& stack_;
  std::optional<Ordering> ordering_;
};

}  // namespace spectre
