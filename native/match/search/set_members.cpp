#include "match/search/set_members.hpp"

namespace spectre {

// A row goes to the first unbound member that it satisfies. So each member in turn gets its first
// row that no member before it took, and a word costs one operation for each member.
void SetMembers::bind_by_word(Frame& frame) {
  const auto is_plain = [&](VariableId member) {
    return !work_.condition(member).needs_evaluation;
  };
  if (work_.contiguous || !std::ranges::all_of(unbound_, is_plain)) return;
  const Word end = words_for(work_.horizon.end);
  for (Word word = word_of(frame.cursor); word < end;) {
    work_.meter.tick(1 + std::ssize(unbound_) / 8);
    const Mask in_play =
        lanes_within(word, frame.cursor, work_.horizon.end) & ~work_.view.gone(word);
    const Mask visible = in_play & ~work_.view.assumed(word);
    Mask taken = 0, wanted = 0;
    VariableId member_in_lane[kLanes + 1];
    size_t left = 0;
    for (const VariableId member : unbound_) {
      const Mask rows = work_.condition(member).gate[word];
      const Mask first = lowest_bit(rows & visible & ~taken);
      wanted |= rows & lanes_before(first);
      taken |= first;
      member_in_lane[std::countr_zero(first)] = member;
      unbound_[left] = member;
      left += first == 0;
    }
    unbound_.resize(left);
    work_.view.note(word, taken, wanted & in_play & ~visible);
    for_each_lane(taken,
                  [&](int lane) { stack_.bind(frame, word, bit_of(lane), member_in_lane[lane]); });
    if (unbound_.empty()) return;
    Word next = end;
    ++word;
    for (size_t i = 0; i < unbound_.size() && next > word; ++i) {
      next = work_.next_word(unbound_[i], word, next);
    }
    word = next;
  }
  frame.cursor = work_.horizon.end;
}

}  // namespace spectre
