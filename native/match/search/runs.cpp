// Runs of one variable, a word of rows at a time.
//
// While repeating a step is sure to be the first choice, its rows are bound without frames, as
// *spare* rows. Backtracking gives them back, and stops only where another option has a chance.
#include "match/search/search.hpp"

namespace spectre {
namespace {

// The index of the option that repeats the step, or the number of options.
size_t repeat_of(const Menu& menu) {
  if (menu.options.empty() || menu.options.front().repeats) return 0;
  return menu.options.size() - menu.options.back().repeats;
}

}  // namespace

// With signatures in use, each row of a watched variable is a point of its own.
bool Search::can_merge_rows(const Frame& frame) const {
  return prepared_.accelerators.bulk &&
         !(uses_signatures_ && prepared_.conditions[frame.state->step->variables[0]].is_watched);
}

Search::Move Search::extend(Frame& frame) {
  const Menu* menu = &menu_of(frame);
  if (prepared_.monotone && has_no_way_out(frame, *menu)) return Move::Exhausted;
  const Step& step = *frame.state->step;
  if (repeat_of(*menu) < menu->options.size() && menu->early_accepts.empty() &&
      frame.cursor < horizon_.end && can_merge_rows(frame) &&
      probe_.is_stable(step.variables[0], frame.cursor)) {
    const bool heeds_exits = !contiguous_ || !step.greedy;
    if (heeds_exits) collect_exits(frame, *menu);
    const int64_t before = frame.count;
    const bool may_meet_failure = frame.cursor <= memo_.furthest();
    bind_run(frame, step.maximum - before, heeds_exits,
             may_meet_failure ? memo_key_of_run(frame) : std::nullopt);
    frame.spare += frame.count - before;
    menu = &menu_of(frame);
  }
  if (frame.cursor >= horizon_.end && horizon_.open && menu->early_accepts.empty() &&
      !menu->options.empty()) {
    return Move::Blocked;
  }
  open_menu(frame, *menu);
  return contiguous_ && frame.phase == Phase::Options ? try_next_row(frame) : Move::Made;
}

void Search::collect_exits(const Frame& frame, const Menu& menu) {
  exits_ = menu.guards;
  for (const Option& option : menu.options) {
    if (option.repeats || is_dead(option, frame.cursor)) continue;
    const std::vector<VariableId>& variables = option.state->step->variables;
    exits_.insert(exits_.end(), variables.begin(), variables.end());
  }
}

Mask Search::exit_gates(Word word) const {
  Mask rows = 0;
  for (const VariableId variable : exits_) rows |= prepared_.conditions[variable].gate[word];
  return rows;
}

// Those of `rows` that an exit holds or raises on. All exits must be stable.
Mask Search::exit_rows(Word word, Mask rows) {
  Mask found = 0;
  for (const VariableId variable : exits_) {
    const Hits hits = probe_.sift_stable(variable, word, rows);
    found |= hits.holds | hits.raises;
  }
  return found;
}

// Leaves the cursor on the first row that needs a closer look.
void Search::bind_run(Frame& frame, int64_t most, bool heeds_exits,
                      std::optional<FailureMemo::Key> key) {
  const VariableId variable = frame.state->step->variables[0];
  const Word end = words_for(horizon_.end);
  for (Word word = word_of(frame.cursor); word < end;) {
    meter_.tick();
    const Mask lanes = lanes_within(word, frame.cursor, horizon_.end);
    Hits hits = probe_.sift_stable(variable, word, lanes);
    Mask stops = hits.raises;
    if (contiguous_ || heeds_exits) {
      const Mask in_play = lanes & ~view_.gone(word);
      const Mask telling = (contiguous_ ? ~hits.holds : 0) | (heeds_exits ? exit_gates(word) : 0);
      stops |= telling & in_play & ~view_.assumed(word);
      hits.missed |= telling & in_play & view_.assumed(word);
    }
    if (key) stops |= hits.holds & memo_.failed(*key, word);
    const Mask rows = keep_lowest(hits.holds & lanes_before(stops), most);
    most -= std::popcount(rows);
    if (rows != 0) bind(frame, word, rows, variable);
    const Mask passed = most == 0 ? lanes_within(word, 0, frame.cursor) : lanes_before(stops);
    view_.note(word, rows, hits.missed & passed);
    if (most == 0) return;
    if (stops != 0) {
      frame.cursor = lowest_row(word, stops);
      return;
    }
    Word next = ++word;
    if (!contiguous_ && rows == 0) {
      next = probe_.next_word(variable, word, end);
      for (size_t i = 0; heeds_exits && i < exits_.size(); ++i) {
        next = probe_.next_word(exits_[i], word, next);
      }
    }
    word = next;
  }
  frame.cursor = horizon_.end;
}

// With gaps, for a stable variable. Returns how many rows it bound, and leaves the cursor after the
// last, or else on the first that needs a closer look.
int64_t Search::bind_next_rows(Label label, Row& cursor, int64_t most) {
  const Word end = words_for(horizon_.end);
  int64_t missing = most;
  for (Word word = word_of(cursor); word < end;
       word = probe_.next_word(label.variable, word + 1, end)) {
    meter_.tick();
    const Hits hits =
        probe_.sift_stable(label.variable, word, lanes_within(word, cursor, horizon_.end));
    if ((hits.holds | hits.raises | hits.missed) == 0) continue;
    const Mask rows = keep_lowest(hits.holds & lanes_before(hits.raises), missing);
    missing -= std::popcount(rows);
    if (rows != 0) match_.bind(word, rows, label);
    const bool stops = missing == 0 || hits.raises != 0;
    if (stops) cursor = missing == 0 ? highest_row(word, rows) + 1 : lowest_row(word, hits.raises);
    view_.note(word, rows, hits.missed & (stops ? lanes_within(word, 0, cursor) : kAll));
    if (stops) return most - missing;
  }
  cursor = horizon_.end;
  return most - missing;
}

// A row goes to the first unbound member that it satisfies. So each member in turn gets its first
// row that no member before it took, and a word costs one operation for each member.
void Search::bind_members(Frame& frame) {
  const auto is_plain = [&](VariableId member) {
    return !prepared_.conditions[member].needs_evaluation;
  };
  if (contiguous_ || !std::ranges::all_of(unbound_, is_plain)) return;
  const Word end = words_for(horizon_.end);
  for (Word word = word_of(frame.cursor); word < end;) {
    meter_.tick(1 + std::ssize(unbound_) / 8);
    const Mask in_play = lanes_within(word, frame.cursor, horizon_.end) & ~view_.gone(word);
    const Mask visible = in_play & ~view_.assumed(word);
    Mask taken = 0, wanted = 0;
    VariableId member_in_lane[kLanes + 1];
    size_t left = 0;
    for (const VariableId member : unbound_) {
      const Mask rows = prepared_.conditions[member].gate[word];
      const Mask first = lowest_bit(rows & visible & ~taken);
      wanted |= rows & lanes_before(first);
      taken |= first;
      member_in_lane[std::countr_zero(first)] = member;
      unbound_[left] = member;
      left += first == 0;
    }
    unbound_.resize(left);
    view_.note(word, taken, wanted & in_play & ~visible);
    for_each_lane(taken, [&](int lane) { bind(frame, word, bit_of(lane), member_in_lane[lane]); });
    if (unbound_.empty()) return;
    Word next = end;
    ++word;
    for (size_t i = 0; i < unbound_.size() && next > word; ++i) {
      next = probe_.next_word(unbound_[i], word, next);
    }
    word = next;
  }
  frame.cursor = horizon_.end;
}

// Returns whether the frame has options again.
bool Search::give_back(Frame& frame) {
  const Step& step = *frame.state->step;
  const Menu& menu = automaton_.menu(*frame.state, true, false);
  // A run that heeded its exits passed no row of theirs. They would bind the same rows as the last
  // time, so they fail again unless a condition watches the run.
  const bool every_row = !menu.late_accepts.empty() ||
                         (!contiguous_ && prepared_.conditions[step.variables[0]].is_watched);
  const bool at_exits = contiguous_ && step.greedy;
  if (at_exits) collect_exits(frame, menu);
  // Exits that cannot tell how long the run is are evaluated for a word of its rows at once.
  const bool sifts_exits =
      at_exits && !every_row && frame.spare > 1 &&
      !prepared_.conditions[step.variables[0]].is_watched &&
      std::ranges::all_of(exits_, [&](VariableId exit) {
        return !prepared_.conditions[exit].doubt && probe_.is_stable(exit, frame.last + 1);
      });
  std::optional<FailureMemo::Key> key = memo_key_of_run(frame);
  while (frame.spare > 0) {
    meter_.tick();
    const Span top = match_.spans().back();
    const Mask spare = drop_lowest(top.bits, std::popcount(top.bits) - frame.spare);
    const Mask promising = every_row     ? spare
                           : sifts_exits ? exit_rows(top.word, spare)
                           : at_exits    ? spare & exit_gates(top.word)
                                         : 0;
    const Row from = promising ? highest_row(top.word, promising) : lowest_row(top.word, spare);
    const Mask returned = spare & lanes_within(top.word, from, kEndless);
    if (key) memo_.add(*key, top.word, returned);
    match_.drop_after(from - 1);
    frame.count -= std::popcount(returned);
    frame.spare -= std::popcount(returned);
    frame.last = match_.spans().back().last();
    if (promising == 0) continue;
    frame.cursor = contiguous_ ? from : from + 1;
    open_menu(frame, menu);
    if (contiguous_) {
      frame.next = 1;
    } else {
      spent_[frame.spent_at + repeat_of(menu)] = true;
    }
    return true;
  }
  frame.taken = &menu.options[repeat_of(menu)];
  frame.phase = Phase::Options;
  remember_failure(frame);
  return false;
}

}  // namespace spectre
