// A version at work.
#include "speculate/version.hpp"

namespace spectre {
namespace {

// Between consistency checks: some tens of microseconds.
constexpr int64_t kStepsPerSlice = 8192;

}  // namespace

Version::Version(GroupState group, const SpeculationSettings& settings, Interrupt& interrupt)
    : group_(group),
      settings_(settings),
      view_(group[0].consumed, group[0].prepared.plan.consumes),
      queue_(group),
      news_(group.size()),
      stride_(settings.rows_per_slice > 0 ? settings.rows_per_slice : 1024) {
  for (const PartitionState& rule : group) rules_.emplace_back(rule.prepared, view_, interrupt);
}

void Version::set_cancelled(bool cancelled) {
  for (Rule& rule : rules_) rule.matcher.search().meter().set_cancelled(cancelled);
}

void Version::assign(Extent partition, Extent rows) {
  partition_ = partition;
  rows_ = rows;
  assumption_.clear(group_.size());
  results_.clear();
  open_.reset();
  finished_ = certain_ = false;
  roll_back();
  entry_ = carries_;
  unvisited_rows_ = longest_window_ = 0;
  observations_.clear();
  slice_ = {};
  set_cancelled(false);
}

void Version::work() {
  reconcile();
  const auto lock =
      sheet_ ? std::unique_lock(sheet_->mutex, std::try_to_lock) : std::unique_lock<std::mutex>();
  for (Rule& rule : rules_) rule.matcher.search().probe().use(lock ? sheet_.get() : nullptr);
  const int64_t steps_before = slice_.steps;
  for (bool goes_on = true; goes_on && !finished_;) {
    if (open_ || open_next_window()) {
      goes_on = advance_window() && slice_.steps - steps_before < kStepsPerSlice;
      continue;
    }
    const int64_t visited = std::min(unvisited_rows_, stride_);
    slice_.rows_visited += visited;
    unvisited_rows_ -= visited;
    finished_ = unvisited_rows_ == 0;
    goes_on = false;
    if (finished_ && std::exchange(had_finished_, false)) {
      slice_.was_mostly_wrong = 2 * adopted_ < previous_.entries.size();
      slice_.fills_sheet = lock && !sheet_->empty();
    }
  }
}

bool Version::open_next_window() {
  while (!stopped_) {
    const auto id = queue_.pop([&](int rule) { return carries_[rule].next_start; });
    if (!id) break;
    rule_ = &rules_[id->rule];
    // Where each row has its cost, so has a window that has lost its first.
    const bool may_pass = settings_.row_cost == 0 && prepared().plan.window.anchored();
    if (may_pass && view_.committed().contains(id->first)) continue;
    results_.turn_to(id->rule);
    if (adopt(*id)) continue;
    Search& search = matcher().search();
    if (std::exchange(rule_->view_number, view_number_) != view_number_) search.forget_failures();
    news_.tell(id->rule, search);
    const Carry carry = carries_[id->rule];
    matcher().open(partition_, queue_.splitter(id->rule).window(partition_, id->id()), carry);
    open_ = {.id = *id, .before = carry, .after = carry, .leans = search.remembers_failures()};
    horizon_ = id->first;
    longest_window_ = std::max(longest_window_, matcher().window().rows().size());
    return true;
  }
  return false;
}

// Returns whether the slice may go on.
bool Version::advance_window() {
  const Row end = matcher().window().end;
  const std::optional<Progress> before = progress();
  const size_t matches_before = results_.matches.size();
  Meter& meter = matcher().search().meter();
  const int64_t steps_before = meter.steps();
  if (horizon_ >= pace_) return false;
  const Row from = std::exchange(horizon_, std::min({end, horizon_ + stride_, pace_}));
  const bool observes = stride_ < matcher().window().rows().size();
  const int64_t live = observes ? live_rows({from, horizon_}) : 0;
  if (settings_.row_cost > 0) slice_.rows_visited += horizon_ - from;

  WindowMatcher::Status status = WindowMatcher::Status::Finished;
  bool raised = false;
  try {
    meter.tick();
    status = matcher().advance(horizon_, results_.matches);
  } catch (const std::runtime_error&) {
    if (certain_) throw;
    raised = true;
  }
  const bool paused = status == WindowMatcher::Status::Paused;
  const int64_t spent = meter.steps() - steps_before;
  slice_.steps += spent;
  open_->steps += spent;
  slice_.changed_matches |= results_.matches.size() > matches_before;
  if (observes && !raised) observe(before, {from, horizon_}, live, matches_before, !paused);
  if (!paused) close_window(status == WindowMatcher::Status::Undecided, raised);

  if (settings_.rows_per_slice > 0) return !paused && settings_.row_cost == 0;
  if (spent > 2 * kStepsPerSlice) stride_ = std::max<int64_t>(kLanes, stride_ / 2);
  if (paused && horizon_ < pace_ && spent < kStepsPerSlice / 2) stride_ *= 2;
  return settings_.row_cost == 0;
}

void Version::close_window(bool undecided, bool raised) {
  Results::Entry entry = *std::exchange(open_, std::nullopt);
  entry.after = matcher().carry();
  entry.groups_created = matcher().groups_created();
  entry.groups_completed = matcher().groups_completed();
  entry.undecided = undecided;
  entry.raised = raised;
  if (entry.after.next_start == entry.before.next_start) entry.after.next_start = 0;
  prepared().for_each_consumed(results_.open_spans(),
                               [&](Word word, Mask rows) { view_.assume(word, rows, true); });
  news_.report(entry.id.rule, prepared(), results_.open_spans());
  results_.add(entry, view_.trace());
  view_.clear_trace();
  carry_over(results_, results_.entries.size() - 1);
  stopped_ = raised || (undecided && prepared().plan.windows_wait);
  if (settings_.row_cost > 0) unvisited_rows_ += matcher().window().end - horizon_;
}

}  // namespace spectre
