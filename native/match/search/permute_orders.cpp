// PERMUTE means the alternation of all orders, the lexicographically first preferred.
//
// The search chooses each element only when its turn comes, which takes 2^n states instead of n!.
// That finds a match if and only if there is one, but where elements can match in several ways it
// may not be the preferred one. So once a match is known to exist, the order is settled place by
// place: the search runs again from the PERMUTE's first row with ever longer prefixes required,
// keeping for each place the first element that still leads to a match.
#include "match/search/search.hpp"

namespace spectre {

// At an accept. Returns whether every order on the path is final.
bool Search::settle_orders() {
  if (ordering_) {
    Frame& frame = frames_[ordering_->frame];
    if (std::ssize(ordering_->prefix) + 1 < frame.taken->entry->elements) {
      ordering_->prefix.push_back(-1);
      try_next_order();
      return false;
    }
    frame.settled = true;
    ordering_.reset();
  }
  const auto unsettled = std::find_if(frames_.begin(), frames_.end() - 1, [](const Frame& frame) {
    return frame.taken && frame.taken->entry && !frame.settled;
  });
  if (unsettled == frames_.end() - 1) return true;
  ordering_ = {static_cast<size_t>(unsettled - frames_.begin()), unsettled[1].first, {-1}};
  try_next_order();
  return false;
}

void Search::try_next_order() {
  unwind_to(ordering_->frame + 1);
  const PermuteEntry& entry = *frames_.back().taken->entry;
  std::vector<int64_t>& prefix = ordering_->prefix;
  do ++prefix.back();
  while (std::ranges::count(prefix, prefix.back()) > 1);
  if (prefix.back() == entry.elements) {
    // Only a speculative view can lose the match that it just had, and validation rejects it.
    ordering_.reset();
    return;
  }
  const Row last = frames_.back().last;
  push({.first = ordering_->row, .last = last, .cursor = last + 1, .role = Role::Ordered});
  open_menu(frames_.back(), automaton_.ordered_menu(entry, prefix));
}

}  // namespace spectre
