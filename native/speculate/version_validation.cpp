// Whether a version's results stand, and rolling back when they do not.
#include "speculate/version.hpp"

namespace spectre {

void Version::assume(bool certain) {
  assumption_is_new_ = true;
  certain_ = certain;
}

void Version::apply_assumption() {
  view_.drop_assumptions();
  for (const RowMask& rows : assumption_.consumed) view_.assume(rows.word, rows.bits);
  carries_ = assumption_.carries;
  for (Carry& carry : carries_)
    carry.next_start = std::clamp(carry.next_start, rows_.begin, rows_.end);
}

bool Version::holds(std::span<const Dependence> trace, bool used_rows_matter) const {
  return std::ranges::all_of(trace, [&](const Dependence& rows) {
    const Mask consumed = view_.committed()[rows.word] | view_.assumed(rows.word);
    return (rows.missed & ~consumed) == 0 && !(used_rows_matter && (rows.used & consumed) != 0);
  });
}

bool Version::is_valid(const Results& results, size_t index, bool follows_same_entries) const {
  const Results::Entry& entry = results.entries[index];
  const Prepared& rule = prepared_of(entry.id.rule);
  const Plan& plan = rule.plan;
  // An error is only data until a certain version meets it again.
  if (entry.raised && certain_) return false;
  if (entry.leans && plan.consumes && !follows_same_entries) return false;
  if (plan.defines_read_match_number && entry.before.matches != carries_[entry.id.rule].matches)
    return false;
  const bool stays_failed = rule.monotone && entry.after.matches == entry.before.matches &&
                            !entry.undecided && !entry.raised;
  return holds(results.trace_of(index), !stays_failed);
}

void Version::carry_over(const Results& results, size_t index) {
  const Results::Entry& entry = results.entries[index];
  prepared_of(entry.id.rule).for_each_consumed(results.spans_of(index), [&](Word word, Mask rows) {
    view_.assume(word, rows);
  });
  Carry& carry = carries_[entry.id.rule];
  if (entry.after.next_start > entry.id.first) carry.next_start = entry.after.next_start;
  carry.matches += entry.after.matches - entry.before.matches;
}

// Rebuilds the view from the assumption and the results, as long as those are valid.
bool Version::replay() {
  apply_assumption();
  const bool starts_alike =
      std::ranges::equal(entry_, carries_, {}, &Carry::next_start, &Carry::next_start);
  entry_ = carries_;
  if (!starts_alike) return false;
  for (size_t index = 0; index < results_.entries.size(); ++index) {
    if (!is_valid(results_, index, true)) return false;
    carry_over(results_, index);
  }
  if (!open_) return true;
  const bool renumbered = open_->before.matches != carries_[open_->id.rule].matches;
  return !(renumbered && prepared().plan.defines_read_match_number) && holds(view_.trace(), true);
}

void Version::reconcile() {
  if (std::exchange(assumption_is_new_, false) && !replay()) roll_back();
}

void Version::roll_back() {
  slice_.rollbacks += open_ || !results_.entries.empty();
  slice_.changed_matches |= results_.matches.size() > 0;
  std::swap(results_, previous_);
  results_.clear();
  next_previous_ = adopted_ = 0;
  had_finished_ = finished_;
  deviated_ = stopped_ = finished_ = false;
  if (open_) observations_.clear();
  open_.reset();
  queue_.restart(partition_, rows_);
  view_number_ += prepared_of(0).plan.consumes;
  news_.clear();
  view_.reset(rows_.begin);
  apply_assumption();
}

// Takes over the window's result from before the rollback, if it is valid now.
bool Version::adopt(RuleWindow id) {
  const std::vector<Results::Entry>& old = previous_.entries;
  for (; next_previous_ < old.size() && old[next_previous_].id < id; ++next_previous_)
    deviated_ = true;
  const bool has_result = next_previous_ < old.size() && old[next_previous_].id == id;
  if (!has_result || !is_valid(previous_, next_previous_, !deviated_)) {
    if (has_result) observations_.clear();
    if (has_result) unvisited_rows_ = 0;
    deviated_ = true;
    return false;
  }
  const size_t index = next_previous_++;
  ++adopted_;
  Results::Entry entry = old[index];
  entry.before = carries_[id.rule];
  carry_over(previous_, index);
  entry.after = carries_[id.rule];
  results_.matches.append(previous_.matches, previous_.first_match(index), old[index].matches_end);
  results_.add(entry, previous_.trace_of(index));
  slice_.changed_matches |= entry.after.matches > entry.before.matches;
  stopped_ = entry.raised || (entry.undecided && prepared().plan.windows_wait);
  view_number_ += prepared().plan.consumes;
  return true;
}

}  // namespace spectre
