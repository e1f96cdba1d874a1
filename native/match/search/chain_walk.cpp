#include "match/search/chain_walk.hpp"

#include "match/search/runs.hpp"

namespace spectre {
namespace {

bool is_fixed(const Link& link) { return link.minimum == link.maximum; }

// With gaps, several starts in a window and choices of length need the search's failures.
bool suits_walk(const Prepared& prepared) {
  const std::span<const Link> chain = prepared.code.chain();
  if (chain.empty() || !prepared.accelerators.bulk) return false;
  // Under HAVING, a reluctant variable may be tried before the accept that is preferred to it.
  const auto is_reluctant = [](const Link& link) { return !link.greedy && !is_fixed(link); };
  if (prepared.having && std::ranges::any_of(chain, is_reluctant)) return false;
  if (prepared.plan.contiguous) return !prepared.plan.consumes;
  return prepared.plan.window.anchored() && std::ranges::all_of(chain, is_fixed);
}

}  // namespace

ChainWalk::ChainWalk(Workspace& work, RequiredRows& required)
    : work_(work), required_(required), suits_(suits_walk(work.prepared)) {}

ChainWalk::Outcome ChainWalk::walk() {
  constexpr int kMostCredit = 32, kCostOfVainWalk = 4;
  if (!suits_) return Outcome::Unsure;
  if (work_.horizon.open && !work_.contiguous) return Outcome::Unsure;  // It could not be resumed.
  credit_ = std::min(credit_ + 1, kMostCredit);
  if (credit_ < 0) return Outcome::Unsure;
  Outcome outcome = work_.contiguous ? walk_contiguous() : walk_with_gaps();
  if (outcome == Outcome::Matched && !work_.passes_having()) {
    const bool is_only_path = std::ranges::all_of(work_.prepared.code.chain(), is_fixed);
    outcome = is_only_path ? Outcome::Failed : Outcome::Unsure;
  }
  if (outcome == Outcome::Unsure) credit_ -= kCostOfVainWalk;
  return outcome;
}

// Every count is fixed here, so there is no other path.
ChainWalk::Outcome ChainWalk::walk_with_gaps() {
  Row row = work_.start;
  for (const Link& link : work_.prepared.code.chain()) {
    const VariableId variable = link.label.variable;
    int64_t missing = link.minimum;
    if (row == work_.start) {
      if (!work_.probe.bind_if_holds(link.label, row++)) return Outcome::Failed;
      --missing;
    }
    if (missing > 1 && required_.lacks(variable, row, missing)) return Outcome::Failed;
    for (; missing > 0; --missing, ++row) {
      if (missing > 1 && row < work_.horizon.end && work_.probe.is_stable(variable, row)) {
        missing -= bind_next_rows(work_, link.label, row, missing);
        if (missing == 0) break;
      }
      const Hit hit = work_.probe.seek(variable, row, work_.horizon.end);
      if (hit.raises) work_.probe.raise(variable, hit.row);
      if (hit.row == work_.horizon.end) return Outcome::Failed;
      row = hit.row;
      work_.match.bind(word_of(row), bit_of(row), link.label);
    }
  }
  return Outcome::Matched;
}

// Binds the rows from `row` on for as long as they hold. Returns the next row, or kNoRow if it
// raises.
[[gnu::always_inline]] inline Row ChainWalk::bind_stretch(Label label, Row row, Row end) {
  const Condition& condition = work_.condition(label.variable);
  if (condition.needs_evaluation) return bind_evaluated(label, row, end);
  return bind_words(label, row, end,
                    [&](Word word, Mask lanes) { return Hits{condition.gate[word] & lanes}; });
}

template <class Sift>
[[gnu::always_inline]] inline Row ChainWalk::bind_words(Label label, Row row, Row end, Sift sift) {
  for (Word word = word_of(row); row < end; row = first_row(++word)) {
    work_.meter.tick();
    const Mask lanes = kAll << (row & 63) & first_lanes(end - first_row(word));
    const Hits hits = sift(word, lanes);
    const Mask stop = lowest_bit(lanes & ~hits.holds);
    if (const Mask rows = hits.holds & (stop - 1)) work_.match.bind(word, rows, label);
    if (stop != 0) return (hits.raises & stop) != 0 ? kNoRow : lowest_row(word, stop);
  }
  return end;
}

Row ChainWalk::bind_evaluated(Label label, Row row, Row end) {
  const VariableId variable = label.variable;
  if (end - row > 1 && work_.probe.can_sift_run(variable)) {
    const Row next = bind_words(label, row, end, [&](Word word, Mask lanes) {
      return work_.probe.sift_run(variable, word, lanes);
    });
    if (next != kNoRow) return next;
    if (!work_.match.spans().empty()) row = work_.match.spans().back().last() + 1;
  }
  for (; row < end && !work_.probe.is_stable(variable, row); ++row) {
    if (!work_.probe.bind_if_holds(label, row)) return row;
  }
  return bind_words(label, row, end, [&](Word word, Mask lanes) {
    return work_.probe.sift_stable(variable, word, lanes);
  });
}

ChainWalk::Outcome ChainWalk::walk_contiguous() {
  const std::span<const Link> chain = work_.prepared.code.chain();
  Row row = work_.start;
  bool had_choice = false;
  for (const Link& link : chain) {
    const Row least = saturating_add(row, link.minimum), most = saturating_add(row, link.maximum);
    const Row wanted = link.greedy ? most : least;
    row = bind_stretch(link.label, row, std::min(wanted, work_.horizon.end));
    if (row == kNoRow || (row < wanted && row == work_.horizon.end && work_.horizon.open))
      return Outcome::Unsure;
    if (row < least) return had_choice ? Outcome::Unsure : Outcome::Failed;
    had_choice |= row > least;
    if (wanted == most || &link == &chain.back()) continue;
    const Link& next = (&link)[1];
    if (next.minimum == 0 || work_.condition(link.label.variable).needs_evaluation) {
      return Outcome::Unsure;
    }
    row = bind_until(link.label, next.label.variable, row, std::min(most, work_.horizon.end));
    had_choice = true;
  }
  return Outcome::Matched;
}

// For a reluctant variable that needs no evaluation: stops where `next` holds.
Row ChainWalk::bind_until(Label label, VariableId next, Row row, Row end) {
  const Mask *own = work_.condition(label.variable).gate, *exit = work_.condition(next).gate;
  for (;;) {
    row = bind_stretch(label, row,
                       find_first(row, end, [&](Word at) { return exit[at] | ~own[at]; }));
    if (row == end || work_.probe.holds(next, row) || !work_.probe.bind_if_holds(label, row))
      return row;
    ++row;
  }
}

}  // namespace spectre
