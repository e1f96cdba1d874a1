// What a version tells the tree and the model.
#include "speculate/version.hpp"

namespace spectre {

std::optional<Outlook> Version::outlook() {
  if (!open_ || !matcher_.is_searching() || !matcher_.search().has_bound_a_row())
    return std::nullopt;
  return Outlook{matcher_.start(), matcher_.search().rows_needed(),
                 matcher_.window().end - horizon_};
}

// Less the words in which earlier windows took all rows of a variable that every match needs. Those
// windows have paid for these rows, so this is no glimpse of the future. Long stretches are
// sampled.
int64_t Version::live_rows(Extent rows) const {
  constexpr int64_t kMostVariables = 16;
  if (!prepared_.windows_contend || rows.size() <= 0) return std::max<int64_t>(rows.size(), 0);
  std::span<const VariableId> required = prepared_.code.required_variables();
  if (prepared_.plan.window.anchored() && !required.empty()) required = required.subspan(1);
  required = required.first(std::min<size_t>(required.size(), kMostVariables));
  const int64_t stride = words_for(rows.size()) / kMostSamples + 1;
  int64_t spent = 0;
  for (Word word = word_of(rows.begin); first_row(word) < rows.end; word += stride) {
    const Mask gone = view_.gone(word) | view_.assumed(word);
    const auto is_used_up = [&](VariableId variable) {
      const Mask gate = prepared_.conditions[variable].gate[word];
      return gate != 0 && (gate & ~gone) == 0;
    };
    if (gone == 0 || std::ranges::none_of(required, is_used_up)) continue;
    spent += std::min(rows.end, first_row(word + stride)) - std::max(rows.begin, first_row(word));
  }
  return rows.size() - spent;
}

// `live` of the slice's rows were so when it began.
void Version::observe(std::optional<Outlook> before, Extent slice, int64_t live,
                      size_t matches_before, bool ended) {
  const auto since = [&](Row start, int64_t needed_now, Row now) {
    const bool is_old = before && before->start == start;
    const int64_t needed = is_old ? before->rows_needed : prepared_.code.fewest_rows() - 1;
    const int64_t rows = (now - (is_old ? slice.begin : start + 1)) * live / slice.size();
    const int64_t bound = needed_now == Observation::kAbandoned ? 1 : needed - needed_now;
    observations_.push_back({needed, needed_now, std::max(rows, bound)});
  };
  std::optional<Outlook> after;
  if (!ended) after = outlook();
  const MatchList& matches = ledger_.matches;
  if (matches.size() > matches_before && !matches.spans(matches_before).empty()) {
    since(matches.start(matches_before), 0, matches.spans(matches_before).back().last() + 1);
  } else if (before && !(after && after->start == before->start) &&
             horizon_ < matcher_.window().end) {
    // The end of the window is no transition: the chain only runs out of steps there.
    since(before->start, Observation::kAbandoned, horizon_);
  }
  if (after) since(after->start, after->rows_needed, horizon_);
}

void Version::add_effect(std::span<const Span> spans, Effect& effect) const {
  prepared_.for_each_consumed(spans, [&](Word word, Mask rows) {
    const Row last = highest_row(word, rows);
    if (last < rows_.end) return;
    effect.consumed.push_back({word, rows});
    effect.reach = std::max(effect.reach, last + 1);
  });
  effect.reach = std::max(effect.reach, effect.carry.next_start);
  if (prepared_.plan.defines_read_match_number && effect.carry.matches > 0) effect.reach = kEndless;
}

void Version::describe_matches(Effect& effect) const {
  effect.clear();
  const bool skips = carry_.next_start > entry_.next_start;
  effect.carry = {skips ? carry_.next_start : 0, static_cast<int64_t>(ledger_.matches.size())};
  add_effect(ledger_.matches.spans(0, ledger_.matches.size()), effect);
}

bool Version::describe_group(Group& group) {
  const std::optional<Outlook> current = outlook();
  const std::span<const Span> spans = matcher_.search().match().spans();
  if (!current || spans.empty()) return false;
  const Plan& plan = prepared_.plan;
  const bool skips = plan.window.anchored() && plan.skip.to == SkipPlan::To::PastLastRow;
  group.outlook = *current;
  group.effect.clear();
  group.effect.carry = {skips ? spans.back().last() + 1 : 0, 1};
  add_effect(spans, group.effect);
  group.next_opening = rows_.end;
  group.may_matter = group.effect.reach > rows_.end;
  if (!prepared_.windows_contend) return true;
  const Row end = matcher_.window().end;
  const std::optional<WindowId> next = splitter_.next(partition_, {rows_.end, 0}, end);
  group.may_matter = next.has_value();
  if (!next) return true;
  group.next_opening = next->first;
  group.words_sampled = std::min(words_for(end - horizon_), kMostSamples);
  group.outlook.rows_left = live_rows({horizon_, end});
  group.outlook.harmless_rows = live_rows({horizon_, next->first});
  return true;
}

bool Version::has_match_from(Row start) const {
  for (size_t match = ledger_.matches.size(); match-- > 0;) {
    if (ledger_.matches.start(match) <= start) return ledger_.matches.start(match) == start;
  }
  return false;
}

}  // namespace spectre
