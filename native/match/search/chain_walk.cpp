// The first path through a chain, walked without frames.
//
// Most patterns are a chain of quantified variables, and most attempts end on the path that the
// search would try first. So the walk evaluates just what the search would, in the same order, and
// hands over whenever another path might be needed.
#include "match/search/search.hpp"

namespace spectre {

Search::Walk Search::walk_chain() {
  constexpr int kMostCredit = 32, kCostOfVainWalk = 4;
  // A walk could repeat what is known to fail, and so make the run quadratic.
  if (!walks_ || start_ <= memo_.furthest()) return Walk::Unsure;
  if (horizon_.open && !contiguous_) return Walk::Unsure;  // It could not be resumed.
  walk_credit_ = std::min(walk_credit_ + 1, kMostCredit);
  if (walk_credit_ < 0) return Walk::Unsure;
  const Walk walk = contiguous_ ? walk_contiguous() : walk_with_gaps();
  if (walk == Walk::Unsure) walk_credit_ -= kCostOfVainWalk;
  return walk;
}

// Every count is fixed here, so there is no other path.
Search::Walk Search::walk_with_gaps() {
  Row row = start_;
  for (const Link& link : prepared_.code.chain()) {
    const VariableId variable = link.label.variable;
    int64_t missing = link.minimum;
    if (row == start_) {
      if (!probe_.bind_if_holds(link.label, row++)) return Walk::Failed;
      --missing;
    }
    if (missing > 1 && lacks_rows(variable, row, missing)) return Walk::Failed;
    for (; missing > 0; --missing, ++row) {
      if (missing > 1 && row < horizon_.end && probe_.is_stable(variable, row)) {
        missing -= bind_next_rows(link.label, row, missing);
        if (missing == 0) break;
      }
      const Hit hit = probe_.find(variable, row, horizon_.end);
      if (hit.raises) probe_.raise(variable, hit.row);
      if (hit.row == horizon_.end) return Walk::Failed;
      row = hit.row;
      match_.bind(word_of(row), bit_of(row), link.label);
    }
  }
  return Walk::Matched;
}

// Binds the rows from `row` on for as long as they hold. Returns the next row, or kNoRow if it
// raises.
[[gnu::always_inline]] inline Row Search::bind_stretch(Label label, Row row, Row end) {
  const Condition& condition = prepared_.conditions[label.variable];
  if (condition.needs_evaluation) return bind_evaluated(label, row, end);
  return bind_words(label, row, end,
                    [&](Word word, Mask lanes) { return Hits{condition.gate[word] & lanes}; });
}

template <class Sift>
[[gnu::always_inline]] inline Row Search::bind_words(Label label, Row row, Row end, Sift sift) {
  for (Word word = word_of(row); row < end; row = first_row(++word)) {
    meter_.tick();
    const Mask lanes = kAll << (row & 63) & first_lanes(end - first_row(word));
    const Hits hits = sift(word, lanes);
    const Mask stop = lowest_bit(lanes & ~hits.holds);
    if (const Mask rows = hits.holds & (stop - 1)) match_.bind(word, rows, label);
    if (stop != 0) return (hits.raises & stop) != 0 ? kNoRow : lowest_row(word, stop);
  }
  return end;
}

Row Search::bind_evaluated(Label label, Row row, Row end) {
  const VariableId variable = label.variable;
  if (end - row > 1 && probe_.can_sift_run(variable)) {
    const Row next = bind_words(label, row, end, [&](Word word, Mask lanes) {
      return probe_.sift_run(variable, word, lanes);
    });
    if (next != kNoRow) return next;
    if (!match_.spans().empty()) row = match_.spans().back().last() + 1;
  }
  for (; row < end && !probe_.is_stable(variable, row); ++row) {
    if (!probe_.bind_if_holds(label, row)) return row;
  }
  return bind_words(label, row, end, [&](Word word, Mask lanes) {
    return probe_.sift_stable(variable, word, lanes);
  });
}

Search::Walk Search::walk_contiguous() {
  const std::span<const Link> chain = prepared_.code.chain();
  Row row = start_;
  bool had_choice = false;
  for (const Link& link : chain) {
    const Row least = saturating_add(row, link.minimum), most = saturating_add(row, link.maximum);
    const Row wanted = link.greedy ? most : least;
    row = bind_stretch(link.label, row, std::min(wanted, horizon_.end));
    if (row == kNoRow || (row < wanted && row == horizon_.end && horizon_.open))
      return Walk::Unsure;
    if (row < least) return had_choice ? Walk::Unsure : Walk::Failed;
    had_choice |= row > least;
    if (wanted == most || &link == &chain.back()) continue;
    const Link& next = (&link)[1];
    if (next.minimum == 0 || prepared_.conditions[link.label.variable].needs_evaluation) {
      return Walk::Unsure;
    }
    row = bind_until(link.label, next.label.variable, row, std::min(most, horizon_.end));
    had_choice = true;
  }
  return Walk::Matched;
}

// For a reluctant variable that needs no evaluation: stops where `next` holds.
Row Search::bind_until(Label label, VariableId next, Row row, Row end) {
  const Mask *own = prepared_.conditions[label.variable].gate,
             *exit = prepared_.conditions[next].gate;
  for (;;) {
    row = bind_stretch(label, row,
                       find_first(row, end, [&](Word at) { return exit[at] | ~own[at]; }));
    if (row == end || probe_.holds(next, row) || !probe_.bind_if_holds(label, row)) return row;
    ++row;
  }
}

}  // namespace spectre
