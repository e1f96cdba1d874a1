// What later rows can do to a suspended search. A live stream goes by it in which windows it wakes,
// and in which it lets finish before an earlier one.
#pragma once

#include "match/search/frame_stack.hpp"

namespace spectre {

struct Prospect {
  struct Awaited {
    VariableId variable;
    bool sees_present_match;  // Or more rows may be bound first, which its condition can tell.
  };

  // Until its window closes, only a row of these variables can end the search or give a match.
  std::vector<Awaited> awaited;
  bool awaits_any_row = true;
  // It has no other path to go back to, so it will look again at none of the rows that have come.
  bool is_on_only_path = false;

  void reset() {
    awaited.clear();
    awaits_any_row = true;
    is_on_only_path = false;
  }
};

void find_prospect(Workspace& work, FrameStack& stack, Prospect& prospect);

}  // namespace spectre
