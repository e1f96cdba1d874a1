// The first path through a chain, walked without frames.
//
// Most patterns are a chain of quantified variables, and most attempts end on the path that the
// search would try first. So the walk evaluates just what the search would, in the same order, and
// hands over whenever another path might be needed.
#pragma once

#include "match/search/required_rows.hpp"

namespace spectre {

class ChainWalk {
 public:
  enum class Outcome { Matched, Failed, Unsure };

  ChainWalk(Workspace& work, RequiredRows& required);

  // It may leave rows in the match, whatever the outcome.
  Outcome walk();

 private:
  Outcome walk_with_gaps();
  Outcome walk_contiguous();
  Row bind_stretch(Label label, Row row, Row end);
  Row bind_evaluated(Label label, Row row, Row end);
  template <class Sift>
  Row bind_words(Label label, Row row, Row end, Sift sift);
  Row bind_until(Label label, VariableId next, Row row, Row end);

  Workspace& work_;
  RequiredRows& required_;
  const bool suits_;
  int credit_ = 0;  // It rests while most walks are in vain.
};

}  // namespace spectre
