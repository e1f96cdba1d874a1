// The selection rules. Rows are examined in order; on each, the options in order of preference and
// then the guards. That order also defines which evaluations are reached, and so may raise.
#pragma once

#include "match/search/required_rows.hpp"
#include "match/search/runs.hpp"
#include "match/search/set_members.hpp"

namespace spectre {

class Selection {
 public:
  Selection(Workspace& work, FrameStack& stack, Failures& failures, RequiredRows& required,
            Runs& runs)
      : work_(work),
        stack_(stack),
        failures_(failures),
        required_(required),
        runs_(runs),
        members_(work, stack) {}

  // Makes the top frame's next move.
  Move advance(Frame& frame) {
    switch (frame.phase) {
      case Phase::Required:
        return bind_required(frame);
      case Phase::Extend:
        return extend(frame);
      case Phase::EarlyAccepts:
        return try_accepts(frame, frame.menu->early_accepts);
      case Phase::Options:
        return work_.contiguous ? try_next_row(frame) : try_earliest_row(frame);
      case Phase::LateAccepts:
        return try_accepts(frame, frame.menu->late_accepts);
      case Phase::KnownToFail:
        break;
    }
    return Move::Exhausted;
  }

 private:
  using Phase = Frame::Phase;
  using Role = Frame::Role;

  struct MemberHit : Hit {
    VariableId variable;
  };

  Move bind_required(Frame& frame);
  Move extend(Frame& frame);
  Move try_accepts(Frame& frame, const std::vector<Guards>& accepts);
  Move try_next_row(Frame& frame);
  Move try_earliest_row(Frame& frame);
  Move take(Frame& frame, const Option& option, Row row, VariableId variable);
  void arrive(Frame& frame);

  Horizon horizon_of(const Frame& frame) const;
  const Menu& menu_of(const Frame& frame);
  bool is_guarding(const Frame& frame, VariableId guard);
  MemberHit find_any(std::span<const VariableId> variables, Row from, Row to);

  Workspace& work_;
  FrameStack& stack_;
  Failures& failures_;
  RequiredRows& required_;
  Runs& runs_;
  SetMembers members_;
};

}  // namespace spectre
