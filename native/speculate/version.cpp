// A version at work, and what it tells the tree.
#include "speculate/version.hpp"

namespace spectre {
namespace {

// Between consistency checks: some tens of microseconds.
constexpr int64_t kStepsPerSlice = 8192;

}  // namespace

Version::Version(const Prepared& prepared, ConsumedSet& consumed,
                 const SpeculationSettings& settings, Interrupt& interrupt)
    : prepared_(prepared),
      settings_(settings),
      view_(consumed, prepared.plan.consumes),
      splitter_(prepared),
      matcher_(prepared, view_, interrupt),
      stride_(settings.rows_per_slice > 0 ? settings.rows_per_slice : 1024) {}

void Version::assign(Extent partition, Extent rows) {
  partition_ = partition;
  rows_ = rows;
  assumption_.clear();
  ledger_.clear();
  open_.reset();
  finished_ = certain_ = false;
  roll_back();
  entry_ = carry_;
  unvisited_rows_ = longest_window_ = 0;
  observations_.clear();
  slice_ = {};
  matcher_.search().meter().set_cancelled(false);
}

void Version::work() {
  reconcile();
  const int64_t steps_before = steps();
  for (bool goes_on = true; goes_on && !finished_;) {
    if (open_ || open_next_window()) {
      goes_on = advance_window() && steps() - steps_before < kStepsPerSlice;
      continue;
    }
    const int64_t visited = std::min(unvisited_rows_, stride_);
    slice_.rows_visited += visited;
    unvisited_rows_ -= visited;
    finished_ = unvisited_rows_ == 0;
    goes_on = false;
    if (finished_ && std::exchange(had_finished_, false)) {
      slice_.was_mostly_wrong = 2 * adopted_ < previous_.entries.size();
    }
  }
  slice_.steps += steps() - steps_before;
}

bool Version::open_next_window() {
  while (!stopped_) {
    const WindowId from = std::max(cursor_, WindowId{carry_.next_start, 0});
    const std::optional<WindowId> id = splitter_.next(partition_, from, rows_.end);
    if (!id) break;
    cursor_ = id->successor();
    if (prepared_.plan.window.anchored() && view_.committed().contains(id->first)) continue;
    if (adopt(*id)) continue;
    matcher_.open(partition_, splitter_.window(partition_, *id), carry_);
    open_ = {.id = *id,
             .before = carry_,
             .after = carry_,
             .leans = matcher_.search().remembers_failures()};
    horizon_ = id->first;
    longest_window_ = std::max(longest_window_, matcher_.window().rows().size());
    return true;
  }
  return false;
}

// Returns whether the slice may go on.
bool Version::advance_window() {
  const Row end = matcher_.window().end;
  const std::optional<Outlook> before = outlook();
  const size_t matches_before = ledger_.matches.size();
  const int64_t steps_before = steps();
  const Row from = std::exchange(horizon_, std::min(end, horizon_ + stride_));
  if (settings_.row_cost > 0) slice_.rows_visited += horizon_ - from;

  WindowMatcher::Status status = WindowMatcher::Status::Finished;
  bool raised = false;
  try {
    matcher_.search().meter().tick();
    status = matcher_.advance(horizon_, ledger_.matches);
  } catch (const std::runtime_error&) {
    if (certain_) throw;
    raised = true;
  }
  const bool paused = status == WindowMatcher::Status::Paused;
  const int64_t spent = steps() - steps_before;
  open_->steps += spent;
  slice_.changed_matches |= ledger_.matches.size() > matches_before;
  if (!raised && stride_ < matcher_.window().rows().size())
    observe(before, matches_before, !paused);
  if (!paused) close_window(status == WindowMatcher::Status::Undecided, raised);

  if (settings_.rows_per_slice > 0) return !paused && settings_.row_cost == 0;
  if (spent > 2 * kStepsPerSlice) stride_ = std::max<int64_t>(kLanes, stride_ / 2);
  if (paused && spent < kStepsPerSlice / 2) stride_ *= 2;
  return settings_.row_cost == 0;
}

void Version::close_window(bool undecided, bool raised) {
  Ledger::Entry entry = *std::exchange(open_, std::nullopt);
  entry.after = matcher_.carry();
  entry.groups_created = matcher_.groups_created();
  entry.groups_completed = matcher_.groups_completed();
  entry.undecided = undecided;
  entry.raised = raised;
  if (entry.after.next_start == entry.before.next_start) entry.after.next_start = 0;
  prepared_.for_each_consumed(ledger_.open_spans(),
                              [&](Word word, Mask rows) { view_.assume(word, rows, true); });
  ledger_.add(entry, view_.trace());
  view_.clear_trace();
  carry_over(ledger_, ledger_.entries.size() - 1);
  stopped_ = raised || (undecided && prepared_.plan.windows_wait);
  if (settings_.row_cost > 0) unvisited_rows_ += matcher_.window().end - horizon_;
}

std::optional<Outlook> Version::outlook() {
  if (!open_ || !matcher_.is_searching() || !matcher_.search().has_bound_a_row())
    return std::nullopt;
  return Outlook{matcher_.start(), matcher_.search().rows_needed(),
                 matcher_.window().end - horizon_};
}

void Version::observe(std::optional<Outlook> before, size_t matches_before, bool ended) {
  const Row end = matcher_.window().end;
  const auto since = [&](Row start, int64_t needed_now, Row now) {
    const bool is_old = before && before->start == start;
    const int64_t needed = is_old ? before->rows_needed : prepared_.code.fewest_rows() - 1;
    observations_.push_back(
        {needed, needed_now, now - (is_old ? end - before->rows_left : start + 1)});
  };
  const std::optional<Outlook> after = ended ? std::nullopt : outlook();
  const MatchList& matches = ledger_.matches;
  if (matches.size() > matches_before && !matches.spans(matches_before).empty()) {
    since(matches.start(matches_before), 0, matches.spans(matches_before).back().last() + 1);
  } else if (before && !(after && after->start == before->start) && horizon_ < end) {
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
  return true;
}

bool Version::has_match_from(Row start) const {
  for (size_t match = ledger_.matches.size(); match-- > 0;) {
    if (ledger_.matches.start(match) <= start) return ledger_.matches.start(match) == start;
  }
  return false;
}

}  // namespace spectre
