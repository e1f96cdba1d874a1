#include "match/search/permute_orders.hpp"

namespace spectre {

bool PermuteOrders::settle() {
  const std::span<Frame> frames = stack_.frames();
  if (ordering_) {
    Frame& frame = frames[ordering_->frame];
    if (std::ssize(ordering_->prefix) + 1 < frame.taken->entry->elements) {
      ordering_->prefix.push_back(-1);
      try_next_order();
      return false;
    }
    frame.settled = true;
    ordering_.reset();
  }
  const auto unsettled = std::find_if(frames.begin(), frames.end() - 1, [](const Frame& frame) {
    return frame.taken && frame.taken->entry && !frame.settled;
  });
  if (unsettled == frames.end() - 1) return true;
  ordering_ = {static_cast<size_t>(unsettled - frames.begin()), unsettled[1].first, {-1}};
  try_next_order();
  return false;
}

void PermuteOrders::try_next_order() {
  stack_.unwind_to(ordering_->frame + 1);
  const PermuteEntry& entry = *stack_.top().taken->entry;
  std::vector<int64_t>& prefix = ordering_->prefix;
  do ++prefix.back();
  while (std::ranges::count(prefix, prefix.back()) > 1);
  if (prefix.back() == entry.elements) {
    // Only a speculative view can lose the match that it just had, and validation rejects it.
    ordering_.reset();
    return;
  }
  const Row last = stack_.top().last;
  Frame& ordered = stack_.push(
      {.first = ordering_->row, .last = last, .cursor = last + 1, .role = Frame::Role::Ordered});
  stack_.open_menu(ordered, automaton_.ordered_menu(entry, prefix));
}

}  // namespace spectre
