// Runs of one variable, a word of rows at a time.
//
// While repeating a step is sure to be the first choice, its rows are bound without frames, as
// *spare* rows. Backtracking gives them back, and stops only where another option has a chance.
#pragma once

#include "match/search/frame_stack.hpp"

namespace spectre {

class Runs {
 public:
  Runs(Workspace& work, FrameStack& stack, Failures& failures)
      : work_(work), stack_(stack), failures_(failures) {}

  // With signatures in use, each row of a watched variable is a point of its own.
  bool can_merge_rows(const Frame& frame) const {
    return work_.prepared.accelerators.bulk &&
           !(failures_.uses_signatures() &&
             work_.condition(frame.state->step->variables[0]).is_watched);
  }

  // Each binds what it can, and leaves the cursor on the first row that needs a closer look.
  void bind_required(Frame& frame);
  // Returns whether it could try.
  bool bind_spare(Frame& frame, const Menu& menu);

  // Returns whether the frame has options again.
  bool give_back(Frame& frame);

 private:
  void bind_run(Frame& frame, int64_t most, bool heeds_exits, Failures::Key key);
  void collect_exits(const Frame& frame, const Menu& menu);
  Mask exit_gates(Word word) const;
  Mask preview_exits(Span top, Mask rows);
  Mask exit_rows(Word word, Mask rows);

  Workspace& work_;
  FrameStack& stack_;
  Failures& failures_;
  std::vector<VariableId> exits_;  // The variables that could end the run in hand.
};

// With gaps, for a stable variable. Returns how many rows it bound, and leaves the cursor after the
// last, or else on the first that needs a closer look.
int64_t bind_next_rows(Workspace& work, Label label, Row& cursor, int64_t most);

}  // namespace spectre
