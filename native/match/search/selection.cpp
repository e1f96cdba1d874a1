#include "match/search/selection.hpp"

namespace spectre {

// The first variable binds the start row, and an ordered PERMUTE the row that it began with.
Horizon Selection::horizon_of(const Frame& frame) const {
  const bool has_one_row = frame.role == Role::Start || frame.role == Role::Ordered;
  return has_one_row && frame.first < work_.horizon.end ? Horizon{frame.first + 1, false}
                                                        : work_.horizon;
}

const Menu& Selection::menu_of(const Frame& frame) {
  const bool may_repeat = frame.count < frame.state->step->maximum;
  const bool at_end = frame.last + 1 == work_.partition.end;
  const Menu& menu = work_.automaton.menu(*frame.state, may_repeat, at_end);
  if (at_end && menu.depends_on_end && work_.prepared.table.open) throw Undecided();
  return menu;
}

Selection::MemberHit Selection::find_any(std::span<const VariableId> variables, Row from, Row to) {
  if (variables.size() == 1) return {work_.probe.seek(variables[0], from, to), variables[0]};
  // The reach grows, so that a rare variable is not sought far beyond the next row of another.
  for (int64_t reach = kLanes; from < to; from += reach, reach *= 2) {
    const Row bound = std::min(to, from + reach);
    MemberHit best{{bound}, -1};
    for (const VariableId variable : variables) {
      const Hit hit = work_.probe.seek(variable, from, best.row);
      if (hit.row < best.row) best = {hit, variable};
    }
    if (best.row < bound) return best;
  }
  return {{to}, -1};
}

Move Selection::try_accepts(Frame& frame, const std::vector<Guards>& accepts) {
  for (; frame.next < accepts.size(); ++frame.next, frame.cursor = frame.last + 1) {
    const Guards& guards = accepts[frame.next];
    if (!guards.empty()) {
      const MemberHit hit = find_any(guards, frame.cursor, work_.horizon.end);
      frame.cursor = hit.row;
      if (hit.raises) work_.probe.raise(hit.variable, hit.row);
      if (hit.row < work_.horizon.end) continue;
      if (work_.horizon.open) return Move::Blocked;
    }
    if (!work_.passes_having()) continue;
    frame.taken = nullptr;
    return Move::Accepted;
  }
  if (frame.phase == Phase::LateAccepts) return Move::Exhausted;
  frame.phase = Phase::Options;
  frame.next = 0;
  return Move::Made;
}

Move Selection::try_next_row(Frame& frame) {
  const std::vector<Option>& options = frame.menu->options;
  if (frame.next < options.size()) {
    const Horizon horizon = horizon_of(frame);
    const Row row = frame.cursor = work_.probe.next_visible(frame.cursor, horizon.end);
    if (row == horizon.end && horizon.open) return Move::Blocked;
    for (; row < horizon.end && frame.next < options.size(); ++frame.next) {
      const Option& option = options[frame.next];
      for (const VariableId variable : option.state->step->variables) {
        if (!work_.probe.holds(variable, row)) continue;
        ++frame.next;
        return take(frame, option, row, variable);
      }
    }
  }
  if (frame.menu->late_accepts.empty() || !work_.passes_having()) return Move::Exhausted;
  frame.taken = nullptr;
  return Move::Accepted;
}

bool Selection::is_guarding(const Frame& frame, VariableId guard) {
  const std::vector<Option>& options = frame.menu->options;
  for (size_t i = 0; i < options.size(); ++i) {
    if (!stack_.spent(frame)[i] && std::ranges::count(options[i].guards, guard)) return true;
  }
  return false;
}

Move Selection::try_earliest_row(Frame& frame) {
  const std::vector<Option>& options = frame.menu->options;
  const std::span<uint8_t> spent = stack_.spent(frame);
  const Horizon horizon = horizon_of(frame);
  if (frame.role == Role::Enumeration && failures_.is_dead(options[0], frame.cursor))
    spent[0] = true;
  for (int64_t reach = kLanes;; reach *= 2) {
    const int64_t pending = std::ranges::count(spent, false);
    if (pending > 0 && frame.cursor >= horizon.end && horizon.open) return Move::Blocked;
    if (pending == 0 || frame.cursor >= horizon.end) break;

    const bool alone = pending == 1 && frame.menu->guards.empty();
    MemberHit best{{alone ? horizon.end : std::min(horizon.end, frame.cursor + reach)}, -1};
    uint32_t winner = static_cast<uint32_t>(options.size());
    for (uint32_t i = 0; i < options.size(); ++i) {
      if (spent[i]) continue;
      const Row from = frame.cursor + (i < frame.next);
      const MemberHit hit = find_any(options[i].state->step->variables, from, best.row);
      if (hit.row < best.row) std::tie(best, winner) = std::pair(hit, i);
    }
    for (const VariableId guard : frame.menu->guards) {
      if (!is_guarding(frame, guard)) continue;
      const Hit hit = work_.probe.seek(guard, frame.cursor, best.row);
      if (hit.row < best.row)
        std::tie(best, winner) = std::pair(MemberHit{hit, guard}, options.size());
    }
    if (best.raises) work_.probe.raise(best.variable, best.row);
    frame.cursor = best.row;
    frame.next = best.variable < 0 ? 0 : winner + 1;
    if (winner < options.size()) {
      spent[winner] = frame.role != Role::Enumeration;
      return take(frame, options[winner], best.row, best.variable);
    }
    if (best.variable < 0) continue;
    for (size_t i = 0; i < options.size(); ++i) {
      if (std::ranges::count(options[i].guards, best.variable)) spent[i] = true;
    }
    return Move::Made;
  }
  frame.phase = Phase::LateAccepts;
  frame.next = 0;
  frame.cursor = frame.last + 1;
  return frame.menu->late_accepts.empty() ? Move::Exhausted : Move::Made;
}

Move Selection::take(Frame& frame, const Option& option, Row row, VariableId variable) {
  const Step& step = *option.state->step;
  frame.taken = &option;
  frame.settled = false;
  work_.has_bound = true;
  if (option.enumeration) {
    Frame& each =
        stack_.push({.first = row, .last = frame.last, .cursor = row, .role = Role::Enumeration});
    stack_.open_menu(each, *option.enumeration);
    return Move::Made;
  }
  if (option.repeats && work_.contiguous && step.greedy && runs_.can_merge_rows(frame)) {
    ++frame.spare;
  } else {
    stack_.push({.state = option.state,
                 .count = option.repeats ? frame.count : 0,
                 .first = row,
                 .role = option.repeats ? Role::Repeated : Role::Entered});
  }
  if (step.is_set()) {
    members_.begin(step);
    members_.on_bound(variable);
  }
  stack_.bind(stack_.top(), word_of(row), bit_of(row), variable);
  arrive(stack_.top());
  return Move::Made;
}

// Up to its minimum, a step is the only option: it needs no frame for each row.
Move Selection::bind_required(Frame& frame) {
  const Step& step = *frame.state->step;
  if (frame.count == 1 && !work_.contiguous && !step.is_set() &&
      required_.lacks(step.variables[0], frame.cursor, step.minimum - 1)) {
    return Move::Exhausted;
  }
  if (work_.prepared.accelerators.bulk && frame.cursor < work_.horizon.end) {
    step.is_set() ? members_.bind_by_word(frame) : runs_.bind_required(frame);
  }
  if (frame.count < step.minimum) {
    const std::span<const VariableId> variables =
        step.is_set() ? members_.unbound() : step.variables;
    MemberHit hit{
        {work_.contiguous ? work_.probe.next_visible(frame.cursor, work_.horizon.end) : 0}, -1};
    if (!work_.contiguous) hit = find_any(variables, frame.cursor, work_.horizon.end);
    frame.cursor = hit.row;
    if (hit.row == work_.horizon.end) return work_.horizon.open ? Move::Blocked : Move::Exhausted;
    if (hit.raises) work_.probe.raise(hit.variable, hit.row);
    if (work_.contiguous) {
      const auto holding = std::ranges::find_if(
          variables, [&](VariableId variable) { return work_.probe.holds(variable, hit.row); });
      if (holding == variables.end()) return Move::Exhausted;
      hit.variable = *holding;
    }
    if (step.is_set()) members_.on_bound(hit.variable);
    stack_.bind(frame, word_of(hit.row), bit_of(hit.row), hit.variable);
  }
  arrive(frame);
  return Move::Made;
}

// After the frame has bound a row.
void Selection::arrive(Frame& frame) {
  frame.phase = frame.count < frame.state->step->minimum ? Phase::Required : Phase::Extend;
  if (failures_.is_known(frame)) frame.phase = Phase::KnownToFail;
}

Move Selection::extend(Frame& frame) {
  const Menu* menu = &menu_of(frame);
  if (work_.prepared.monotone && failures_.has_no_way_out(frame, *menu)) return Move::Exhausted;
  if (runs_.bind_spare(frame, *menu)) menu = &menu_of(frame);
  if (frame.cursor >= work_.horizon.end && work_.horizon.open && menu->early_accepts.empty() &&
      !menu->options.empty()) {
    return Move::Blocked;
  }
  stack_.open_menu(frame, *menu);
  return work_.contiguous && frame.phase == Phase::Options ? try_next_row(frame) : Move::Made;
}

}  // namespace spectre
