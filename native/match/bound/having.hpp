// HAVING, on the rows bound so far. The reader keeps its aggregates, so a test costs O(1).
#pragma once

#include "match/bound/partial_match.hpp"

namespace spectre {

class Having {
 public:
  explicit Having(const Prepared& prepared)
      : evaluator_(prepared.having ? std::make_unique<Evaluator>(*prepared.having) : nullptr) {}

  // True without the clause. Throws if the condition raises, at the match's `start`.
  bool holds(PartialMatch& match, Row start) { return !evaluator_ || evaluate(match, start); }

 private:
  [[gnu::noinline]] bool evaluate(PartialMatch& match, Row start) {
    Evaluator& evaluator = *evaluator_;
    const Program& program = evaluator.program();
    MatchReader& reader = match.reader();
    for (const int input : program.inputs()) {
      evaluator[input].store(0, reader.value(program.instructions()[input].id, kNoRow));
    }
    evaluator.run_on_inputs();
    if (evaluator.result().failed & 1) evaluator.raise(evaluator.result(), 0, start);
    return (evaluator.result().is_true() & 1) != 0;
  }

  std::unique_ptr<Evaluator> evaluator_;
};

}  // namespace spectre
