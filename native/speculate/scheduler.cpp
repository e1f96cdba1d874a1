#include "speculate/scheduler.hpp"

namespace spectre {
namespace {

// Enough work that a cycle is a small share of it, and little enough to repeat without regret.
constexpr int64_t kStepsPerVersion = 4096;
constexpr int64_t kLongestRun = 1 << 16;
// A version has a matcher for each rule, so a larger share group gets fewer versions.
constexpr int64_t kFewRules = 16;
// A ranking takes time by the workers, so with many of them it serves several cycles.
constexpr int kRankingsPerRound = 4;
constexpr int64_t kWordsPerRankedPlace = 5;  // That take as long, for the count of the upkeep.

bool has_endless_windows(const PartitionState& rule) {
  return rule.prepared.plan.window.measure == WindowPlan::Measure::None;
}

Experience::Lessons lessons_for(GroupState group, Experience* experience) {
  int64_t fewest_rows = 0;  // For the rule that needs the most.
  for (const PartitionState& rule : group)
    fewest_rows = std::max(fewest_rows, rule.prepared.code.fewest_rows());
  Experience::Lessons lessons = experience ? experience->take() : Experience::Lessons();
  if (lessons.model && lessons.model->fewest_rows() == fewest_rows) return lessons;
  return {std::make_unique<MarkovModel>(fewest_rows), 0, {}, {}};
}

}  // namespace

Scheduler::Scheduler(GroupState group, const SpeculationSettings& settings,
                     std::unique_ptr<CompletionModel> model, Interrupt& interrupt)
    : group_(group),
      state_(group[0]),
      settings_(settings),
      experience_(settings.is_experiment() ? nullptr : settings.experience),
      lessons_(lessons_for(group, experience_)),
      given_model_(std::move(model)),
      model_(given_model_ ? given_model_.get() : lessons_.model.get()),
      tree_(group, settings, *model_, interrupt),
      windows_(group),
      // Windows with one end can share their failures, which only a run of several shows.
      shortest_run_(std::ranges::any_of(group, has_endless_windows) ? 4 : 1),
      run_length_(settings.windows_per_version > 0 ? settings.windows_per_version
                                                   : std::max(shortest_run_, lessons_.run_length)) {
  if (settings.foresight) foresight_.emplace(state_);
}

Scheduler::~Scheduler() {
  lessons_.run_length = run_length_;
  if (experience_) experience_->keep(std::move(lessons_));
}

void Scheduler::begin(Extent rows) {
  rows_ = rows;
  cuts_.clear();
}

void Scheduler::abort() {
  tree_.drop_all();
  cuts_.clear();  // Or a worker that winds down afterwards would take their windows on again.
  rows_.end = rows_.begin;
}

Scheduler::Assignment Scheduler::cycle(TreeNode* held, double seconds) {
  ++stats().cycles;
  if (held) {
    held->held = false;
    held->seconds += seconds;
    stats().version_seconds += seconds;
    if (held->dropped) {
      stats().dropped_seconds += seconds;
      tree_.recycle(*std::exchange(held, nullptr));
    } else {
      const bool had_begun = held->has_begun;
      tree_.publish(*held);
      if (held->has_begun && !had_begun) expects_groups_ = held->is_split && held->group.contends;
    }
  }
  commit_ready();
  if (is_done()) return {};
  const Assignment assignment = may_go_on(held) ? Assignment{held} : choose(held);
  stats().survival_sum += taken_;
  if (TreeNode* node = assignment.node) {
    const bool is_new_root = node == tree_.root() && !node->version.is_certain();
    if (node->stale || (is_new_root && settings_.validate_commits)) tree_.brief(*node);
    node->held = true;
  }
  return assignment;
}

void Scheduler::commit_ready() {
  while (const Results* committed = tree_.try_commit()) {
    rows_.begin = cuts_.front().end;
    if (cuts_.front().sheet) spare_sheets_.push_back(std::move(cuts_.front().sheet));
    cuts_.pop_front();
    adapt_run_length(*committed);
    if (state_.blocked_at) abort();
  }
}

void Scheduler::adapt_run_length(const Results& committed) {
  if (settings_.windows_per_version > 0) return;
  int64_t steps = 1;
  for (const Results::Entry& entry : committed.entries) steps += entry.steps;
  // Every version pays anew for the failures that its first window leaves to the others.
  const bool first_pays_for_all = committed.entries.size() > 1 && committed.entries.back().leans &&
                                  committed.entries[0].steps > steps / 2;
  if (first_pays_for_all || steps < kStepsPerVersion / 2) {
    run_length_ = std::min(kLongestRun, run_length_ + (run_length_ + 1) / 2);
  } else if (steps > kStepsPerVersion * 3 / 2) {
    run_length_ = std::max(shortest_run_, run_length_ * 3 / 4);
  }
}

double Scheduler::foresee(TreeNode& node, Row claimed) const {
  const Group& group = node.group;
  claimed = claimed > group.unseen.begin ? claimed : 0;
  if (!node.foreseen || node.foreseen->claimed != claimed) {
    const Extent rows{std::max(claimed, group.unseen.begin), group.unseen.end};
    node.foreseen = {claimed, foresight_->completion(group.outlook.rows_needed, rows)};
  }
  return node.foreseen->end > group.next_opening;
}

template <class Offer>
void Scheduler::offer_children(TreeNode& node, const Place& place, Offer offer) const {
  Place child{&node,      kAbandon,           place.depth + 1,
              place.pace, place.claimed_rows, std::max(place.claimed_until, node.effect.reach)};
  if (!node.is_split) {
    // One slice later it will be known on which edge a child belongs.
    if (node.has_begun || !expects_groups_ || run_length_ > 1) offer(child, 1.0);
    return;
  }
  Outlook outlook = node.group.outlook;
  outlook.rows_left -= place.claimed_rows;
  outlook.harmless_rows -= place.claimed_rows;
  node.forecast = foresight_ ? foresee(node, child.claimed_until) : model_->probability(outlook);
  const Calibration* calibration = model_->calibration();
  const double completion = calibration ? calibration->corrected(*node.forecast) : *node.forecast;
  offer(child, 1 - completion);
  child.edge = kCompletion;
  if (node.group.contends) {
    child.pace = std::min(child.pace, node.horizon);
    child.claimed_rows += model_->rows_to_complete(outlook);
    if (foresight_) child.claimed_until = node.foreseen->end.value_or(node.group.unseen.end);
  }
  offer(child, completion);
}

// Whether the last ranking still serves for it. If so, it is told its pace.
bool Scheduler::may_go_on(TreeNode* held) {
  const bool is_recent = (stats().cycles - ranked_in_) * kRankingsPerRound < workers_;
  // One that has finished may have been committed.
  if (!held || !is_recent || held->finished || held->ranked_in != ranked_in_) return false;
  Row pace = kEndless;
  for (const TreeNode* below = held; below->parent; below = below->parent) {
    const TreeNode& above = *below->parent;
    if (above.children[kCompletion] == below && above.group.contends)
      pace = std::min(pace, above.horizon);
    ++stats().upkeep_visits;
  }
  held->version.keep_before(pace);
  return held->has_work(pace);
}

Scheduler::Assignment Scheduler::choose(TreeNode* current) {
  ranked_in_ = stats().cycles;
  int ranked = 0, unheld = 0, spares = 0;
  double taken = 0, forgone = 0;
  std::optional<Place> best, own;
  const auto node_at = [&](const Place& place) {
    return place.parent ? place.parent->children[place.edge] : tree_.root();
  };
  ranking_.walk({nullptr, kAbandon, 0}, [&](const Place& place, double probability, auto offer) {
    stats().upkeep_visits += kWordsPerRankedPlace;
    TreeNode* node = node_at(place);
    if (node ? node->held || node->has_work(place.pace) : may_grow(place)) {
      // One below the bar runs too: or nothing might, and so a worker is awake for the next.
      const bool pays = !settings_.elastic || elasticity_.pays(probability) || spares++ == 0;
      ++ranked;
      (pays ? taken : forgone) += probability;
      if (pays && node) node->ranked_in = ranked_in_;
      if (pays && node && node == current) own = place;
      if (pays && !(node && node->held) && unheld++ == 0) best = place;
    }
    if (node) offer_children(*node, place, offer);
    return ranked < workers_;
  });
  taken_ = taken;
  elasticity_.review(taken, forgone);
  if (!best) return {};
  const Place place = own.value_or(*best);
  const bool is_new = !node_at(place);
  TreeNode& node = is_new ? grow(place) : *node_at(place);
  node.ranked_in = ranked_in_;
  node.version.keep_before(place.pace);
  return {&node, unheld > 1 || (is_new && ranked < workers_)};
}

bool Scheduler::may_grow(const Place& place) const {
  if (!place.parent) return true;
  // One that has to keep behind its own first row could do nothing yet.
  if (place.parent->rows.end >= std::min(rows_.end, place.pace)) return false;
  const int64_t usual =
      (128 + 32 * workers_) * kFewRules / std::max<int64_t>(kFewRules, std::ssize(group_));
  const int64_t most = settings_.most_versions > 0 ? settings_.most_versions
                                                   : std::max<int64_t>(usual, 2 * workers_);
  return tree_.size() < most &&
         std::cmp_less(tree_.buffered_bytes(), settings_.most_buffered_bytes);
}

TreeNode& Scheduler::grow(const Place& place) {
  const Row from = place.parent ? place.parent->rows.end : rows_.begin;
  if (place.depth == cuts_.size()) {
    Row cut = rows_.end;
    for (int rule = 0; rule < std::ssize(group_); ++rule) {
      const Row unskipped = std::clamp(group_[rule].carry.next_start, from, cut);
      cut = windows_.splitter(rule).skip(state_.partition, unskipped, cut, run_length_);
    }
    cuts_.push_back({cut, take_sheet()});
  }
  TreeNode& node = tree_.grow(place.parent, place.edge, {from, cuts_[place.depth].end});
  node.version.share(cuts_[place.depth].sheet);
  return node;
}

// A version that was dropped may be at work on a spare sheet still.
std::shared_ptr<HitSheet> Scheduler::take_sheet() {
  if (!group_[0].prepared.accelerators.memo) return nullptr;
  const auto is_free = [](const auto& sheet) { return sheet.use_count() == 1; };
  const auto spare = std::ranges::find_if(spare_sheets_, is_free);
  if (spare == spare_sheets_.end()) return std::make_shared<HitSheet>();
  std::shared_ptr<HitSheet> sheet = std::move(*spare);
  spare_sheets_.erase(spare);
  sheet->clear();
  return sheet;
}

}  // namespace spectre
