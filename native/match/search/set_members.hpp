// The members that the SET on top of the stack has yet to bind.
#pragma once

#include "match/search/frame_stack.hpp"

namespace spectre {

class SetMembers {
 public:
  SetMembers(Workspace& work, FrameStack& stack) : work_(work), stack_(stack) {}

  std::span<const VariableId> unbound() const { return unbound_; }
  void begin(const Step& step) { unbound_ = step.variables; }
  void on_bound(VariableId member) { unbound_.erase(std::ranges::find(unbound_, member)); }
  // With gaps, and members that need no evaluation. Otherwise it does nothing.
  void bind_by_word(Frame& frame);

 private:
  Workspace& work_;
  FrameStack& stack_;
  std::vector<VariableId> unbound_;
};

}  // namespace spectre
