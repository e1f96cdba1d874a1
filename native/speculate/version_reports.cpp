// What a version tells the tree and the model.
#include "speculate/version.hpp"

namespace spectre {

bool Version::has_partial_match() {
  return matcher().is_searching() && matcher().search().has_bound_a_row();
}

std::optional<Version::Progress> Version::progress() {
  if (!open_ || !(groups_by_window(prepared()) || has_partial_match())) return std::nullopt;
  return Progress{
      {groups_by_window(prepared()) ? open_->id.first : matcher().start(), results_.matches.size(),
       open_->id.rule},
      has_partial_match() ? matcher().search().rows_needed() : prepared().code.fewest_rows()};
}

// Less the words in which earlier windows took all rows of a variable that every match needs. Those
// windows have paid for these rows, so this is no glimpse of the future. Long stretches are
// sampled.
int64_t Version::live_rows(Extent rows) const {
  constexpr int64_t kMostVariables = 16;
  if (!prepared().windows_contend || rows.size() <= 0) return std::max<int64_t>(rows.size(), 0);
  std::span<const VariableId> required = prepared().code.required_variables();
  if (prepared().plan.window.anchored() && !required.empty()) required = required.subspan(1);
  required = required.first(std::min<size_t>(required.size(), kMostVariables));
  const int64_t stride = words_for(rows.size()) / kMostSamples + 1;
  int64_t spent = 0;
  for (Word word = word_of(rows.begin); first_row(word) < rows.end; word += stride) {
    const Mask gone = view_.gone(word) | view_.assumed(word);
    const auto is_used_up = [&](VariableId variable) {
      const Mask gate = prepared().conditions[variable].gate[word];
      return gate != 0 && (gate & ~gone) == 0;
    };
    if (gone == 0 || std::ranges::none_of(required, is_used_up)) continue;
    spent += std::min(rows.end, first_row(word + stride)) - std::max(rows.begin, first_row(word));
  }
  return rows.size() - spent;
}

// `live` of the slice's rows were so when it began.
void Version::observe(std::optional<Progress> before, Extent slice, int64_t live,
                      size_t matches_before, bool ended) {
  const auto note = [&](int64_t needed, int64_t needed_now, Extent rows) {
    const int64_t bound = needed_now == Observation::kAbandoned ? 1 : needed - needed_now;
    observations_.push_back(
        {needed, needed_now, std::max(bound, rows.size() * live / slice.size())});
  };
  const int64_t after_first_row = prepared().code.fewest_rows() - 1;
  std::optional<Progress> after;
  if (!ended) after = progress();
  const MatchList& matches = results_.matches;
  if (before && after && before->id == after->id)
    return note(before->rows_needed, after->rows_needed, slice);
  if (matches.size() > matches_before && !matches.spans(matches_before).empty()) {
    const Row end = matches.spans(matches_before).back().last() + 1;
    const bool is_old = before && has_completed(before->id);
    note(is_old ? before->rows_needed : after_first_row, 0,
         {is_old ? slice.begin : matches.start(matches_before) + 1, end});
  } else if (before && slice.end < matcher().window().end) {
    // The end of the window is no transition: the chain only runs out of steps there.
    note(before->rows_needed, Observation::kAbandoned, slice);
  }
  if (after && has_partial_match())
    note(after_first_row, after->rows_needed, {matcher().start() + 1, slice.end});
}

void Version::add_effect(int rule, std::span<const Span> spans, Effect& effect) const {
  prepared_of(rule).for_each_consumed(spans, [&](Word word, Mask rows) {
    const Row last = highest_row(word, rows);
    if (last < rows_.end) return;
    effect.consumed.push_back({word, rows});
    effect.reach = std::max(effect.reach, last + 1);
  });
  const Carry& carry = effect.carries[rule];
  effect.reach = std::max(effect.reach, carry.next_start);
  if (prepared_of(rule).plan.defines_read_match_number && carry.matches > 0)
    effect.reach = kEndless;
}

void Version::describe_matches(Effect& effect) const {
  effect.clear(group_.size());
  results_.for_each_turn([&](int rule, size_t begin, size_t end) {
    const bool skips = carries_[rule].next_start > entry_[rule].next_start;
    effect.carries[rule].next_start = skips ? carries_[rule].next_start : 0;
    effect.carries[rule].matches += static_cast<int64_t>(end - begin);
    add_effect(rule, results_.matches.spans(begin, end), effect);
  });
}

bool Version::describe_group(Group& group) {
  const std::optional<Progress> current = progress();
  if (!current) return false;
  std::span<const Span> spans;
  if (has_partial_match()) spans = matcher().search().match().spans();
  const Row end = matcher().window().end;
  const Plan& plan = prepared().plan;
  const bool skips = plan.window.anchored() && plan.skip.to == SkipPlan::To::PastLastRow;
  group.id = current->id;
  group.outlook = {spans.empty() ? kNoRow : matcher().start(), current->rows_needed,
                   end - horizon_};
  group.unseen = {horizon_, end};
  group.effect.clear(group_.size());
  group.effect.carries[group.id.rule] = {skips && !spans.empty() ? spans.back().last() + 1 : 0, 1};
  add_effect(group.id.rule, spans, group.effect);
  group.next_opening = rows_.end;
  group.may_matter = group.effect.reach > rows_.end;
  group.contends = prepared().windows_contend;
  if (!group.contends) return true;
  const Row next = queue_.first_opening(partition_, {rows_.end, end});
  group.may_matter = next < end;
  if (!group.may_matter) return true;
  group.next_opening = next;
  group.words_sampled = std::min(words_for(end - horizon_), kMostSamples);
  group.outlook.rows_left = live_rows({horizon_, end});
  group.outlook.harmless_rows = live_rows({horizon_, next});
  return true;
}

bool Version::has_completed(Group::Id group) const {
  if (results_.matches.size() <= group.matches_before) return false;
  return groups_by_window(prepared_of(group.rule)) ||
         results_.matches.start(group.matches_before) == group.row;
}

}  // namespace spectre
