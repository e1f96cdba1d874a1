// What the search remembers of its failures, and where that lets it stop.
#include "match/search/search.hpp"

namespace spectre {
namespace {

// Counts below the minimum offer no choice. Those above it are all alike without a maximum, and
// with one they can be reached only by way of the minimum.
bool is_memo_point(const Step& step, int64_t count) {
  return count == step.minimum || (count > step.minimum && step.maximum == Pattern::kUnbounded);
}

}  // namespace

void Search::forget_failures() {
  memo_.clear();
  dead_.clear();
  hopeless_from_ = kEndless;
  uses_signatures_ = false;
}

std::optional<FailureMemo::Key> Search::memo_key(const Frame& frame) {
  const Step& step = *frame.state->step;
  if (!prepared_.accelerators.memo || prepared_.monotone || !is_memo_point(step, frame.count)) {
    return std::nullopt;
  }
  const auto is_ahead = [&](const LookBack& look) {
    return look.last_use >= step.earliest_follower;
  };
  if (prepared_.look_backs.empty() || !is_ahead(prepared_.look_backs.front())) {
    return FailureMemo::key_of(frame.state->id);
  }
  if (!uses_signatures_) return std::nullopt;
  signature_.clear();
  for (const LookBack& look : prepared_.look_backs) {
    if (!is_ahead(look)) break;
    if (!match_.reader().describe(look.node, signature_)) return std::nullopt;
  }
  meter_.tick(2 + std::ssize(signature_) / 8);
  return memo_.key_of(frame.state->id, signature_);
}

// A key that serves for every row of the frame's run.
std::optional<FailureMemo::Key> Search::memo_key_of_run(const Frame& frame) {
  const Step& step = *frame.state->step;
  if (step.maximum != Pattern::kUnbounded) return std::nullopt;
  const std::optional<FailureMemo::Key> key = memo_key(frame);
  const bool has_signature = key && *key != FailureMemo::key_of(frame.state->id);
  return has_signature && prepared_.conditions[step.variables[0]].is_watched ? std::nullopt : key;
}

// After the frame has bound a row.
void Search::arrive(Frame& frame) {
  frame.phase = frame.count < frame.state->step->minimum ? Phase::Required : Phase::Extend;
  if (frame.last > memo_.furthest()) return;
  const std::optional<FailureMemo::Key> key = memo_key(frame);
  if (key && memo_.failed(*key, word_of(frame.last)) & bit_of(frame.last)) {
    frame.phase = Phase::KnownToFail;
  }
}

void Search::remember_failure(const Frame& frame) {
  // A contiguous frame that bound nothing further is as quick to try again as to look up.
  if (frame.phase == Phase::KnownToFail || (contiguous_ && !frame.taken)) return;
  if (const std::optional<FailureMemo::Key> key = memo_key(frame)) {
    memo_.add(*key, word_of(frame.last), bit_of(frame.last));
  }
}

bool Search::is_dead(const Option& option, Row from) const {
  return !option.repeats && dead_.is_dead(option.state->id, from);
}

// In a monotone plan, more rows of this step cannot revive an exit.
bool Search::has_no_way_out(const Frame& frame, const Menu& menu) {
  if (!menu.early_accepts.empty() || !menu.late_accepts.empty()) return false;
  const Word end = words_for(horizon_.end);
  return std::ranges::all_of(menu.options, [&](const Option& option) {
    if (option.repeats || is_dead(option, frame.cursor)) return true;
    const VariableId variable = option.state->step->variables[0];
    return !horizon_.open && probe_.next_word(variable, word_of(frame.cursor), end) == end;
  });
}

// A path that is bound to fail must still be taken if it may raise.
bool Search::can_count_on_gates() const {
  return prepared_.accelerators.lookahead && !prepared_.may_raise && !horizon_.open;
}

// Unlike a remembered failure, this needs no attempt in a window with the same end.
bool Search::lacks_required_rows() {
  if (!prepared_.accelerators.lookahead || horizon_.open) return false;
  const std::vector<VariableId>& required = prepared_.code.required_variables();
  const Extent rows{start_, horizon_.end};
  const auto has_none = [&](VariableId variable) {
    const Word end = words_for(rows.end);
    for (Word word = word_of(rows.begin); (word = probe_.next_word(variable, word, end)) < end;
         ++word) {
      const Mask left = prepared_.conditions[variable].gate[word] & ~view_.committed()[word];
      if ((left & lanes_within(word, rows.begin, rows.end)) != 0) return false;
    }
    return true;
  };
  bool lacks = rows.size() < prepared_.code.fewest_rows();
  for (size_t tried = 0; tried < required.size() && !lacks; ++tried) {
    lacks = has_none(required[last_lacking_]);
    if (!lacks && ++last_lacking_ == required.size()) last_lacking_ = 0;
  }
  for (VariableId each = 0; lacks && prepared_.may_raise && each < std::ssize(prepared_.conditions);
       ++each) {
    const bool may_raise =
        prepared_.conditions[each].doubt || prepared_.plan.conditions[each].residual_can_fail;
    lacks = !may_raise || has_none(each);
  }
  if (lacks) hopeless_from_ = start_;
  return failure_was_dear_ = lacks;
}

// Overlapping windows then cross a stretch without starts only once.
Row Search::skip_gap(Row from, Row to) {
  constexpr size_t kFewVariables = 8;
  const std::vector<VariableId>& firsts = prepared_.code.first_variables();
  if (firsts.size() > kFewVariables || prepared_.code.fewest_rows() == 0) return from;
  Word word = words_for(to);
  for (const VariableId first : firsts) word = probe_.next_word(first, word_of(from), word);
  return std::clamp(first_row(word), from, to);
}

bool Search::is_hopeless_from(Row row) {
  if (row >= hopeless_from_) return true;
  if (dead_.empty() || !prepared_.look_backs.empty()) return false;
  return std::ranges::all_of(automaton_.first_menu(false, false).options,
                             [&](const Option& option) { return is_dead(option, row); });
}

}  // namespace spectre
