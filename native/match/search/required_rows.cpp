#include "match/search/required_rows.hpp"

namespace spectre {

bool RequiredRows::has_none(VariableId variable) {
  const Extent rows{work_.start, work_.horizon.end};
  const Word end = words_for(rows.end);
  for (Word word = word_of(rows.begin); (word = work_.next_word(variable, word, end)) < end;
       ++word) {
    const Mask left = work_.condition(variable).gate[word] & ~work_.view.committed()[word];
    if ((left & lanes_within(word, rows.begin, rows.end)) != 0) return false;
  }
  return true;
}

// As `has_none`, for a variable whose rows in the gate the first row can still rule out.
bool RequiredRows::has_none_for_start(VariableId variable) {
  const std::vector<VariableId>& firsts = work_.prepared.code.first_variables();
  if (!work_.condition(variable).sees_first_row_only || std::ranges::count(firsts, variable) > 0)
    return false;
  work_.match.bind(word_of(work_.start), bit_of(work_.start), {firsts[0], false});
  const Hit hit = work_.probe.find(variable, work_.start + 1, work_.horizon.end);
  work_.match.drop_after(work_.start - 1);
  return hit.row == work_.horizon.end;
}

bool RequiredRows::look_for_missing() {
  if (!can_look_ahead()) return false;
  const Prepared& prepared = work_.prepared;
  const std::vector<VariableId>& required = prepared.code.required_variables();
  bool are_missing = work_.horizon.end - work_.start < prepared.code.fewest_rows();
  for (size_t tried = 0; tried < required.size() && !are_missing; ++tried) {
    are_missing = has_none(required[last_missing_]);
    if (!are_missing && ++last_missing_ == required.size()) last_missing_ = 0;
  }
  const bool holds_for_later_starts = are_missing;
  // A fixed chain would do the same work again.
  if (!are_missing && prepared.code.binds_many_rows() && !work_.contiguous) {
    are_missing =
        std::ranges::any_of(required, [&](VariableId each) { return has_none_for_start(each); });
  }
  for (VariableId each = 0;
       are_missing && prepared.may_raise && each < std::ssize(prepared.conditions); ++each) {
    are_missing = !prepared.can_raise(each) || has_none(each);
  }
  if (are_missing && holds_for_later_starts) missing_from_ = work_.start;
  return are_missing;
}

}  // namespace spectre
