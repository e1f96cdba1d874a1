// The selection rules. Rows are examined in order; on each, the options in order of preference and
// then the guards. That order also defines which evaluations are reached, and so may raise.
#include "match/search/search.hpp"

namespace spectre {

// The first variable binds the start row, and an ordered PERMUTE the row that it began with.
Horizon Search::horizon_of(const Frame& frame) const {
  const bool has_one_row = frame.role == Role::Start || frame.role == Role::Ordered;
  return has_one_row && frame.first < horizon_.end ? Horizon{frame.first + 1, false} : horizon_;
}

const Menu& Search::menu_of(const Frame& frame) {
  const bool may_repeat = frame.count < frame.state->step->maximum;
  const bool at_end = frame.last + 1 == partition_.end;
  const Menu& menu = automaton_.menu(*frame.state, may_repeat, at_end);
  if (at_end && menu.depends_on_end && prepared_.table.open) throw Undecided();
  return menu;
}

void Search::open_menu(Frame& frame, const Menu& menu) {
  frame.menu = &menu;
  frame.taken = nullptr;
  frame.next = 0;
  frame.phase = menu.early_accepts.empty() ? Phase::Options : Phase::EarlyAccepts;
  if (contiguous_) return;
  spent_.resize(frame.spent_at);
  for (const Option& option : menu.options) spent_.push_back(is_dead(option, frame.cursor));
}

Search::MemberHit Search::find_any(std::span<const VariableId> variables, Row from, Row to) {
  if (variables.size() == 1) return {probe_.find(variables[0], from, to), variables[0]};
  // The reach grows, so that a rare variable is not sought far beyond the next row of another.
  for (int64_t reach = kLanes; from < to; from += reach, reach *= 2) {
    const Row bound = std::min(to, from + reach);
    MemberHit best{{bound}, -1};
    for (const VariableId variable : variables) {
      const Hit hit = probe_.find(variable, from, best.row);
      if (hit.row < best.row) best = {hit, variable};
    }
    if (best.row < bound) return best;
  }
  return {{to}, -1};
}

Search::Move Search::try_accepts(Frame& frame, const std::vector<Guards>& accepts) {
  for (; frame.next < accepts.size(); ++frame.next, frame.cursor = frame.last + 1) {
    const Guards& guards = accepts[frame.next];
    if (!guards.empty()) {
      const MemberHit hit = find_any(guards, frame.cursor, horizon_.end);
      frame.cursor = hit.row;
      if (hit.raises) probe_.raise(hit.variable, hit.row);
      if (hit.row < horizon_.end) continue;
      if (horizon_.open) return Move::Blocked;
    }
    frame.taken = nullptr;
    return Move::Accepted;
  }
  if (frame.phase == Phase::LateAccepts) return Move::Exhausted;
  frame.phase = Phase::Options;
  frame.next = 0;
  return Move::Made;
}

Search::Move Search::try_next_row(Frame& frame) {
  const std::vector<Option>& options = frame.menu->options;
  if (frame.next < options.size()) {
    const Horizon horizon = horizon_of(frame);
    const Row row = frame.cursor = probe_.next_visible(frame.cursor, horizon.end);
    if (row == horizon.end && horizon.open) return Move::Blocked;
    for (; row < horizon.end && frame.next < options.size(); ++frame.next) {
      const Option& option = options[frame.next];
      for (const VariableId variable : option.state->step->variables) {
        if (!probe_.holds(variable, row)) continue;
        ++frame.next;
        return take(frame, option, row, variable);
      }
    }
  }
  if (frame.menu->late_accepts.empty()) return Move::Exhausted;
  frame.taken = nullptr;
  return Move::Accepted;
}

bool Search::is_guarding(const Frame& frame, VariableId guard) const {
  const std::vector<Option>& options = frame.menu->options;
  for (size_t i = 0; i < options.size(); ++i) {
    if (!spent_[frame.spent_at + i] && std::ranges::count(options[i].guards, guard)) return true;
  }
  return false;
}

Search::Move Search::try_earliest_row(Frame& frame) {
  const std::vector<Option>& options = frame.menu->options;
  const std::span<uint8_t> spent(spent_.data() + frame.spent_at, options.size());
  const Horizon horizon = horizon_of(frame);
  if (frame.role == Role::Enumeration && is_dead(options[0], frame.cursor)) spent[0] = true;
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
      const Hit hit = probe_.find(guard, frame.cursor, best.row);
      if (hit.row < best.row)
        std::tie(best, winner) = std::pair(MemberHit{hit, guard}, options.size());
    }
    if (best.raises) probe_.raise(best.variable, best.row);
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

Search::Move Search::take(Frame& frame, const Option& option, Row row, VariableId variable) {
  const Step& step = *option.state->step;
  frame.taken = &option;
  frame.settled = false;
  has_bound_ = true;
  if (option.enumeration) {
    push({.first = row, .last = frame.last, .cursor = row, .role = Role::Enumeration});
    open_menu(frames_.back(), *option.enumeration);
    return Move::Made;
  }
  if (option.repeats && contiguous_ && step.greedy && can_merge_rows(frame)) {
    ++frame.spare;
  } else {
    push({.state = option.state,
          .count = option.repeats ? frame.count : 0,
          .first = row,
          .role = option.repeats ? Role::Repeated : Role::Entered});
  }
  if (step.is_set()) {
    unbound_ = step.variables;
    unbound_.erase(std::ranges::find(unbound_, variable));
  }
  bind(frames_.back(), word_of(row), bit_of(row), variable);
  arrive(frames_.back());
  return Move::Made;
}

// Up to its minimum, a step is the only option: it needs no frame for each row.
Search::Move Search::bind_required(Frame& frame) {
  const Step& step = *frame.state->step;
  if (frame.count == 1 && !contiguous_ && !step.is_set() &&
      lacks_rows(step.variables[0], frame.cursor, step.minimum - 1)) {
    return Move::Exhausted;
  }
  if (prepared_.accelerators.bulk && frame.cursor < horizon_.end) {
    if (step.is_set()) {
      bind_members(frame);
    } else if (probe_.is_stable(step.variables[0], frame.cursor)) {
      if (contiguous_) {
        bind_run(frame, step.minimum - frame.count, false, std::nullopt);
      } else {
        frame.count +=
            bind_next_rows(step.label(step.variables[0]), frame.cursor, step.minimum - frame.count);
        frame.last = match_.spans().back().last();
      }
    }
  }
  if (frame.count < step.minimum) {
    const std::span<const VariableId> variables = step.is_set() ? unbound_ : step.variables;
    MemberHit hit{{contiguous_ ? probe_.next_visible(frame.cursor, horizon_.end) : 0}, -1};
    if (!contiguous_) hit = find_any(variables, frame.cursor, horizon_.end);
    frame.cursor = hit.row;
    if (hit.row == horizon_.end) return horizon_.open ? Move::Blocked : Move::Exhausted;
    if (hit.raises) probe_.raise(hit.variable, hit.row);
    if (contiguous_) {
      const auto holding = std::ranges::find_if(
          variables, [&](VariableId variable) { return probe_.holds(variable, hit.row); });
      if (holding == variables.end()) return Move::Exhausted;
      hit.variable = *holding;
    }
    if (step.is_set()) unbound_.erase(std::ranges::find(unbound_, hit.variable));
    bind(frame, word_of(hit.row), bit_of(hit.row), hit.variable);
  }
  arrive(frame);
  return Move::Made;
}

bool Search::first_variable_holds(Row row) {
  return std::ranges::any_of(prepared_.code.first_variables(),
                             [&](VariableId variable) { return probe_.holds(variable, row); });
}

}  // namespace spectre
