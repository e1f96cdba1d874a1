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

bool RequiredRows::look_for_missing() {
  if (!can_look_ahead()) return false;
  const Prepared& prepared = work_.prepared;
  const std::vector<VariableId>& required = prepared.code.required_variables();
  bool are_missing = work_.horizon.end - work_.start < prepared.code.fewest_rows();
  for (size_t tried = 0; tried < required.size() && !are_missing; ++tried) {
    are_missing = has_none(required[last_missing_]);
    if (!are_missing && ++last_missing_ == required.size()) last_missing_ = 0;
  }
  for (VariableId each = 0;
       are_missing && prepared.may_raise && each < std::ssize(prepared.conditions); ++each) {
    are_missing = !prepared.can_raise(each) || has_none(each);
  }
  if (are_missing) missing_from_ = work_.start;
  return are_missing;
}

}  // namespace spectre
