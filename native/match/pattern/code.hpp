// The pattern as a program, whose size is that of the pattern: loops count, and PERMUTE keeps a
// mask of the elements that it has used.
#pragma once

#include "match/bound/path.hpp"
#include "match/plan.hpp"

namespace spectre {

struct Step {
  enum class Op {
    // Binds `minimum` to `maximum` rows to one variable, or one row to each member of a SET.
    Bind,
    Branch,  // To one of `targets`, in order of preference.
    Guard,
    EnterLoop,
    RepeatLoop,  // Back to `targets[0]`, or on.
    EnterPermute,
    NextElement,  // To one of `targets`; when all are used, to `exit`.
    Start,
    End,
    Accept,
  };

  Op op;
  std::vector<VariableId> variables = {};
  std::vector<int> targets = {};
  int exit = 0;
  int64_t minimum = 1;
  int64_t maximum = 1;
  bool greedy = true;
  bool excluded = false;
  bool each = false;
  // Whether choosing each element only when its turn comes may miss the preferred order.
  bool order_matters = false;
  // The fewest rows that each of `targets` binds before it rejoins.
  std::vector<int64_t> fewest = {};
  // No step before this one can follow it.
  int earliest_follower = 0;

  bool is_set() const { return variables.size() > 1; }
  Label label(VariableId variable) const { return {variable, excluded}; }
};

// A variable with its quantifier, in a pattern that is nothing but a sequence of such.
struct Link {
  Label label;
  int64_t minimum, maximum;
  bool greedy;
};

class Code {
 public:
  Code(const Pattern& pattern, bool contiguous);

  const Step& operator[](int position) const { return steps_[position]; }
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<VariableId>& first_variables() const { return first_variables_; }
  // Those of them that need no ^ before them.
  const std::vector<VariableId>& unanchored_variables() const { return unanchored_variables_; }
  // Those that every match binds a row to.
  const std::vector<VariableId>& required_variables() const { return required_variables_; }
  // Empty unless the pattern is a chain.
  std::span<const Link> chain() const { return chain_; }
  int64_t fewest_rows() const { return fewest_rows_; }
  bool order_matters() const { return order_matters_; }
  bool enumerates() const { return enumerates_; }
  // It has a loop or a long run, so that a search may bind much before it fails.
  bool binds_many_rows() const {
    return std::ranges::any_of(steps_, [](const Step& step) {
      return step.op == Step::Op::RepeatLoop ||
             step.maximum > std::max<int64_t>(step.minimum, kLanes);
    });
  }

 private:
  int here() const { return static_cast<int>(steps_.size()); }
  int add(Step step);
  void emit(const Pattern& pattern);
  void emit_choices(const Pattern& pattern, int head, bool rejoin_at_head);
  void emit_repeat(const Pattern& pattern);
  void emit_permute(const Pattern& pattern);

  bool contiguous_;
  std::vector<Step> steps_;
  std::vector<VariableId> first_variables_;
  std::vector<VariableId> unanchored_variables_;
  std::vector<VariableId> required_variables_;
  std::vector<Link> chain_;
  int64_t fewest_rows_;
  bool order_matters_ = false;
  bool enumerates_ = false;
  bool excluded_ = false;
  int outermost_cycle_ = -1;
};

}  // namespace spectre
