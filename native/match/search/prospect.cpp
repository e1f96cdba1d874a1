#include "match/search/prospect.hpp"

namespace spectre {
namespace {

using Phase = Frame::Phase;

bool any_has_guards(const std::vector<Guards>& accepts) {
  return std::ranges::any_of(accepts, [](const Guards& guards) { return !guards.empty(); });
}

bool offers_nothing_more(FrameStack& stack, const Frame& frame) {
  return frame.phase == Phase::Options && frame.spare == 0 &&
         frame.role != Frame::Role::Enumeration && frame.menu->late_accepts.empty() &&
         std::ranges::count(stack.spent(frame), false) == 0;
}

// Returns whether the frame has nothing else left to try.
bool await_guards_of_accept(const Frame& frame, Prospect& prospect) {
  const Menu& menu = *frame.menu;
  const bool is_early = frame.phase == Phase::EarlyAccepts;
  const std::vector<Guards>& accepts = is_early ? menu.early_accepts : menu.late_accepts;
  for (const VariableId guard : accepts[frame.next]) prospect.awaited.push_back({guard, true});
  return frame.next + 1 == accepts.size() &&
         (!is_early || (menu.options.empty() && menu.late_accepts.empty()));
}

// A step that may repeat for ever cannot fail before the window closes, and unless an accept is
// preferred to it, leads to a match only by way of another option. So its own rows can wait.
bool can_run_unseen(const Workspace& work, const Option& option, const Menu& menu) {
  const Step& step = *option.state->step;
  return option.repeats && step.maximum == Pattern::kUnbounded && menu.early_accepts.empty() &&
         !work.prepared.can_raise(step.variables[0]);
}

// Returns whether all that the frame may yet look at are rows that it awaits.
bool await_options(const Workspace& work, const Menu& menu, std::span<const uint8_t> spent,
                   Prospect& prospect) {
  const auto is_pending = [&](size_t option) { return spent.empty() || !spent[option]; };
  const Option* run = nullptr;
  for (size_t i = 0; i < menu.options.size(); ++i) {
    if (is_pending(i) && can_run_unseen(work, menu.options[i], menu)) run = &menu.options[i];
  }
  const bool stays = !run || !work.condition(run->state->step->variables[0]).is_watched;
  for (size_t i = 0; i < menu.options.size(); ++i) {
    if (&menu.options[i] == run || !(run || is_pending(i))) continue;
    for (const VariableId variable : menu.options[i].state->step->variables) {
      prospect.awaited.push_back({variable, stays});
    }
  }
  for (const VariableId guard : menu.guards) prospect.awaited.push_back({guard, stays});
  return !run && !any_has_guards(menu.late_accepts);
}

bool await_rows_of(Workspace& work, FrameStack& stack, const Frame& frame, Prospect& prospect) {
  if (frame.phase == Phase::Required) {
    for (const VariableId variable : frame.state->step->variables) {
      prospect.awaited.push_back({variable, true});
    }
    return true;
  }
  if (frame.phase == Phase::Options)
    return await_options(work, *frame.menu, stack.spent(frame), prospect);
  if (frame.phase != Phase::Extend) return await_guards_of_accept(frame, prospect);
  const bool may_repeat = frame.count < frame.state->step->maximum;
  return await_options(work, work.automaton.menu(*frame.state, may_repeat, false), {}, prospect);
}

}  // namespace

void find_prospect(Workspace& work, FrameStack& stack, Prospect& prospect) {
  prospect.reset();
  if (work.contiguous || stack.empty()) return;
  const Frame& top = stack.top();
  prospect.awaits_any_row = false;
  const auto is_done = [&](const Frame& frame) { return offers_nothing_more(stack, frame); };
  prospect.is_on_only_path = await_rows_of(work, stack, top, prospect) && top.spare == 0 &&
                             top.role != Frame::Role::Enumeration &&
                             !work.prepared.code.order_matters() &&
                             std::ranges::all_of(stack.frames().first(stack.size() - 1), is_done);
}

}  // namespace spectre
