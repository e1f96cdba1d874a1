#include "match/pattern/code.hpp"

#include <algorithm>
#include <utility>

namespace spectre {
namespace {

using enum Pattern::Op;

int64_t fewest_rows_of(const Pattern& pattern) {
  if (pattern.op == Not) return 0;
  int64_t rows = pattern.op == Alternation ? kEndless : std::ssize(pattern.variables);
  for (const Pattern& child : pattern.children) {
    const int64_t more = fewest_rows_of(child);
    rows = pattern.op == Alternation ? std::min(rows, more) : saturating_add(rows, more);
  }
  if (pattern.op == Repeat && __builtin_mul_overflow(rows, pattern.minimum, &rows)) return kEndless;
  return rows;
}

// Returns whether the pattern can be passed without a row.
bool collect_first_variables(const Pattern& pattern, bool at_start, std::vector<VariableId>& out) {
  if (pattern.op == Not || pattern.maximum == 0) return true;
  if (pattern.op == Start) return at_start;
  out.insert(out.end(), pattern.variables.begin(), pattern.variables.end());
  bool passes = pattern.op != Alternation && pattern.variables.empty();
  for (const Pattern& child : pattern.children) {
    const bool own = collect_first_variables(child, at_start, out);
    passes = pattern.op == Alternation ? passes || own : passes && own;
    if (pattern.op == Sequence && !passes) break;
  }
  return passes || (pattern.op == Repeat && pattern.minimum == 0);
}

void collect_required_variables(const Pattern& pattern, std::vector<VariableId>& out) {
  if (pattern.op == Not || pattern.op == Alternation || pattern.minimum == 0) return;
  out.insert(out.end(), pattern.variables.begin(), pattern.variables.end());
  for (const Pattern& child : pattern.children) collect_required_variables(child, out);
}

// Returns whether the pattern is a chain.
bool collect_links(const Pattern& pattern, bool excluded, std::vector<Link>& out) {
  if (pattern.op == Sequence || pattern.op == Exclude) {
    return std::ranges::all_of(pattern.children, [&](const Pattern& child) {
      return collect_links(child, excluded || pattern.op == Exclude, out);
    });
  }
  const Pattern& body = pattern.op == Repeat ? pattern.children[0] : pattern;
  if (body.op != Variable) return false;
  out.push_back({{body.variables[0], excluded}, pattern.minimum, pattern.maximum, pattern.greedy});
  return true;
}

// Whether there is at most one way to match it from a row.
bool is_rigid(const Pattern& pattern) {
  return pattern.op != Alternation && pattern.op != Permute && pattern.minimum == pattern.maximum &&
         std::ranges::all_of(pattern.children, is_rigid);
}

}  // namespace

Code::Code(const Pattern& pattern, bool contiguous)
    : contiguous_(contiguous), fewest_rows_(fewest_rows_of(pattern)) {
  collect_first_variables(pattern, true, first_variables_);
  collect_first_variables(pattern, false, unanchored_variables_);
  collect_required_variables(pattern, required_variables_);
  if (!collect_links(pattern, false, chain_)) chain_.clear();
  emit(pattern);
  add({Step::Op::Accept});
}

int Code::add(Step step) {
  step.excluded = excluded_;
  enumerates_ |= step.each;
  step.earliest_follower = outermost_cycle_ >= 0 ? outermost_cycle_ : here() + (step.maximum == 1);
  steps_.push_back(std::move(step));
  return here() - 1;
}

void Code::emit(const Pattern& pattern) {
  const int64_t members = std::ssize(pattern.variables);
  switch (pattern.op) {
    case Variable:
    case Each:
    case Set:
      add({.op = Step::Op::Bind,
           .variables = pattern.variables,
           .minimum = members,
           .maximum = members,
           .each = pattern.op == Each});
      break;
    case Not:
      add({Step::Op::Guard, pattern.variables});
      break;
    case Start:
    case End:
      add({pattern.op == Start ? Step::Op::Start : Step::Op::End});
      break;
    case Sequence:
      for (const Pattern& child : pattern.children) emit(child);
      break;
    case Alternation:
      emit_choices(pattern, add({Step::Op::Branch}), false);
      break;
    case Exclude: {
      const bool outside = std::exchange(excluded_, true);
      emit(pattern.children[0]);
      excluded_ = outside;
      break;
    }
    case Repeat:
      emit_repeat(pattern);
      break;
    case Permute:
      emit_permute(pattern);
  }
}

void Code::emit_choices(const Pattern& pattern, int head, bool rejoin_at_head) {
  std::vector<int> jumps;
  for (const Pattern& child : pattern.children) {
    steps_[head].targets.push_back(here());
    steps_[head].fewest.push_back(fewest_rows_of(child));
    emit(child);
    jumps.push_back(add({.op = Step::Op::Branch, .fewest = {0}}));
  }
  for (const int jump : jumps) steps_[jump].targets = {rejoin_at_head ? head : here()};
  steps_[head].exit = here();
}

// X* is (X+)?, which decides how a body that matches nothing behaves.
void Code::emit_repeat(const Pattern& pattern) {
  if (pattern.maximum == 0) return;
  const Pattern& body = pattern.children[0];
  const int optional = pattern.minimum == 0 ? add({Step::Op::Branch}) : -1;
  Step counted{.op = Step::Op::Bind,
               .minimum = std::max<int64_t>(pattern.minimum, 1),
               .maximum = pattern.maximum,
               .greedy = pattern.greedy};
  if (body.op == Variable) {
    counted.variables = body.variables;
    add(counted);
  } else if (pattern.maximum == 1) {
    emit(body);
  } else {
    const int outside = outermost_cycle_;
    if (outside < 0) outermost_cycle_ = here();
    counted.op = Step::Op::RepeatLoop;
    counted.targets = {add({Step::Op::EnterLoop}) + 1};
    counted.fewest = {fewest_rows_of(body)};
    emit(body);
    add(counted);
    outermost_cycle_ = outside;
  }
  if (optional < 0) return;
  Step& branch = steps_[optional];
  branch.targets = {optional + 1, here()};
  branch.fewest = {kEndless, 0};
  if (pattern.greedy) return;
  std::ranges::reverse(branch.targets);
  std::ranges::reverse(branch.fewest);
}

void Code::emit_permute(const Pattern& pattern) {
  const bool matters = pattern.children.size() > 2 &&
                       !(contiguous_ && std::ranges::all_of(pattern.children, is_rigid));
  order_matters_ |= matters;
  const int outside = outermost_cycle_;
  if (outside < 0) outermost_cycle_ = here();
  add({.op = Step::Op::EnterPermute, .order_matters = matters});
  emit_choices(pattern, add({Step::Op::NextElement}), true);
  outermost_cycle_ = outside;
}

}  // namespace spectre
