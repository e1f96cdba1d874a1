#include "match/search/failures.hpp"

namespace spectre {
namespace {

// Counts below the minimum offer no choice. Those above it are all alike without a maximum, and
// with one they can be reached only by way of the minimum.
bool is_memo_point(const Step& step, int64_t count) {
  return count == step.minimum || (count > step.minimum && step.maximum == Pattern::kUnbounded);
}

}  // namespace

void Failures::clear() {
  memo_.clear();
  dead_.clear();
  uses_signatures_ = false;
  attempts_of_rest_ = 0;
  next_rest_ = kFirstRest;
}

void Failures::begin(bool is_renumbered) {
  const Prepared& prepared = work_.prepared;
  if (is_renumbered || work_.start > reach()) memo_.clear();
  if (!prepared.look_backs.empty()) dead_.clear();
  if (uses_signatures_ && !prepared.looks_at_first_row) weigh_signatures();
  // With the first row, no signature of an earlier attempt can recur.
  if (prepared.looks_at_first_row || attempts_of_rest_ > 0) {
    attempts_of_rest_ -= attempts_of_rest_ > 0;
    since_ = {work_.start, work_.meter.steps()};
    uses_signatures_ = false;
  }
}

// A sum from each start is another sum. Signatures that no later attempt meets only fill the
// memory, so they rest, ever longer. An attempt that repeats itself still gets them.
void Failures::weigh_signatures() {
  constexpr int kPatience = 3;
  constexpr int64_t kLongestRest = 1 << 20;
  vain_attempts_ = std::exchange(was_met_, false) ? 0 : vain_attempts_ + 1;
  if (vain_attempts_ < kPatience) return;
  vain_attempts_ = 0;
  attempts_of_rest_ = next_rest_ = std::min(kLongestRest, 16 * next_rest_);
  memo_.clear();
}

void Failures::fit_beside(size_t bytes) {
  if (bytes + memo_.bytes() > static_cast<size_t>(work_.prepared.plan.search_memory)) memo_.clear();
}

Failures::Key Failures::key_of(const Frame& frame) {
  const Step& step = *frame.state->step;
  if (!work_.prepared.accelerators.memo || work_.prepared.monotone ||
      !is_memo_point(step, frame.count)) {
    return std::nullopt;
  }
  const auto is_ahead = [&](const LookBack& look) {
    return look.last_use >= step.earliest_follower;
  };
  if (work_.prepared.look_backs.empty() || !is_ahead(work_.prepared.look_backs.front())) {
    return FailureMemo::key_of(frame.state->id);
  }
  if (!uses_signatures_) return std::nullopt;
  signature_.clear();
  for (const LookBack& look : work_.prepared.look_backs) {
    if (!is_ahead(look)) break;
    if (!work_.match.reader().describe(look.node, signature_)) return std::nullopt;
  }
  work_.meter.tick(2 + std::ssize(signature_) / 8);
  return memo_.key_of(frame.state->id, signature_);
}

Failures::Key Failures::key_of_run(const Frame& frame) {
  const Step& step = *frame.state->step;
  if (step.maximum != Pattern::kUnbounded) return std::nullopt;
  const Key key = key_of(frame);
  const bool has_signature = key && *key != FailureMemo::key_of(frame.state->id);
  return has_signature && work_.condition(step.variables[0]).is_watched ? std::nullopt : key;
}

bool Failures::look_up(const Frame& frame) {
  const Key key = key_of(frame);
  return key && (known(*key, word_of(frame.last), bit_of(frame.last))) != 0;
}

void Failures::remember(const Frame& frame) {
  // A contiguous frame that bound nothing further is as quick to try again as to look up.
  if (frame.phase == Frame::Phase::KnownToFail || (work_.contiguous && !frame.taken)) return;
  if (const Key key = key_of(frame)) {
    memo_.add(*key, word_of(frame.last), bit_of(frame.last));
  }
}

// In a monotone plan, more rows of this step cannot revive an exit.
bool Failures::has_no_way_out(const Frame& frame, const Menu& menu) {
  if (!menu.early_accepts.empty() || !menu.late_accepts.empty()) return false;
  const Word end = words_for(work_.horizon.end);
  return std::ranges::all_of(menu.options, [&](const Option& option) {
    if (option.repeats || is_dead(option, frame.cursor)) return true;
    const VariableId variable = option.state->step->variables[0];
    return !work_.horizon.open && work_.next_word(variable, word_of(frame.cursor), end) == end;
  });
}

bool Failures::rule_out_starts_from(Row row) {
  if (dead_.empty() || !work_.prepared.look_backs.empty()) return false;
  return std::ranges::all_of(work_.automaton.first_menu(false, false).options,
                             [&](const Option& option) { return is_dead(option, row); });
}

}  // namespace spectre
