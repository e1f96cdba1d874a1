#include "run/adaptive.hpp"

#include <cmath>
#include <utility>

#include "speculate/relay.hpp"
#include "window/group_sequential.hpp"

namespace spectre {
namespace {

constexpr double kTrialSeconds = 0.002;
constexpr double kLongestWaitSeconds = 0.5;
// More workers must earn their cores. Speculation that was asked for must only not lose much.
constexpr double kLeastGain = 1.1, kLeastGainIfForced = 0.9;
constexpr double kNearMiss = 0.55;
// Below this, a window's bookkeeping under speculation costs as much as the window.
constexpr int64_t kLeastStepsPerGroup = 12;
constexpr int64_t kFarAhead = 1 << 14;

class Controller {
 public:
  Controller(GroupState group, Extent rows, Scheduler& scheduler, Team& team, bool is_forced)
      : group_(group),
        rows_(rows),
        scheduler_(scheduler),
        team_(team),
        is_forced_(is_forced),
        least_gain_(is_forced ? kLeastGainIfForced : kLeastGain),
        verdict_(is_forced ? scheduler.lessons().of_forced : scheduler.lessons().of_auto),
        sequential_(group, team.interrupt()) {
    for (int workers = team.size(); workers > 1; workers = is_forced ? 1 : workers / 2)
      levels_.push_back({workers});
    if (suits_relay(group)) levels_.push_back({team.size(), true});
    levels_.push_back({1});
    current_ = verdict_.best;
    if (verdict_.ways == levels_.size()) return;
    current_ = is_forced ? 0 : levels_.size() - 1;
    verdict_ = {.wait = kTrialSeconds / 2};
  }

  Decision run() {
    double& wait = verdict_.wait;
    // A run that was asked to speculate does so at least once.
    if (is_forced_ && current_ > 0) run_epoch(levels_[0], kTrialSeconds / 8);
    while (!is_done()) {
      verdict_.waited +=
          run_epoch(levels_[current_], std::max(wait - verdict_.waited, kTrialSeconds / 2));
      if (is_done()) break;
      verdict_.waited = 0;
      const size_t rival = next_rival();
      if (rival == current_) {
        wait = std::min(2 * wait, kLongestWaitSeconds);
        continue;
      }
      run_epoch(levels_[rival], kTrialSeconds);
      if (!is_done()) judge(rival);
    }
    return decision();
  }

 private:
  struct Level {
    int workers;
    bool is_relay = false;
    double pace = 0;
    double seconds = 0;
    double progress = 0;
  };

  void judge(size_t rival) {
    double& wait = verdict_.wait;
    const double ratio = levels_[rival].pace / levels_[current_].pace;
    const double gain = std::max(rival, current_) + 1 == levels_.size() ? least_gain_ : kLeastGain;
    const bool has_more = rival < current_;
    const bool wins = has_more ? ratio > gain : ratio * gain > 1;
    // One stall can make several workers look slow, and their first trial is a cold one.
    const bool is_unclear =
        wins ? !has_more && 1 / ratio > kNearMiss * gain : has_more && ratio > kNearMiss * gain;
    if (is_unclear && !std::exchange(was_unclear_, true)) {
      wait = kTrialSeconds;
      return;
    }
    if (wins || !is_unclear) was_unclear_ = false;
    if (wins) current_ = rival;
    wait = wins ? 8 * kTrialSeconds : std::clamp(3 * wait, 8 * kTrialSeconds, kLongestWaitSeconds);
    verdict_.ways = levels_.size();
    verdict_.best = current_;
    const double alone = levels_.back().pace;
    if (alone > 0) verdict_.ratio = levels_[std::min(current_, rival)].pace / alone;
  }

  bool is_done() const { return rows_.begin >= rows_.end || group_[0].blocked_at; }

  Stats totals() const {
    Stats sum;
    for (const PartitionState& rule : group_) sum.add(rule.stats);
    return sum;
  }

  // From one worker, each other way in turn, a relay or else the largest tree first; from several,
  // a neighbour.
  size_t next_rival() {
    const size_t sequential = levels_.size() - 1;
    if (current_ == sequential) {
      const size_t first = levels_[sequential - 1].is_relay ? sequential - 1 : 0;
      // Each version would have to find out anew what this worker knows to fail.
      const bool knows_much = sequential_.failures_reach() - rows_.begin > kFarAhead;
      return !is_forced_ && (windows_are_tiny_ || knows_much)
                 ? current_
                 : (verdict_.trials++ + first) % sequential;
    }
    if (levels_[current_].pace < levels_[sequential].pace * least_gain_) return sequential;
    if (levels_[current_].is_relay) return verdict_.trials++ % 2 == 0 ? sequential : 0;
    return current_ > 0 && verdict_.trials++ % 2 == 0 ? current_ - 1 : current_ + 1;
  }

  // Returns how long it took.
  double run_epoch(Level& level, double seconds) {
    if (is_done()) return 0;
    const Row first = rows_.begin;
    const Stats before = totals();
    const Stopwatch clock;
    if (level.workers == 1) {
      while (!is_done() && clock.seconds() < seconds) {
        rows_.begin = sequential_.run(rows_, 1 << 14);
      }
    } else if (level.is_relay) {
      rows_.begin =
          run_in_relay(group_[0], rows_, team_, std::min(level.workers, team_.cores()), seconds);
    } else {
      scheduler_.begin(rows_);
      run_on_threads(scheduler_, team_, level.workers, seconds);
      rows_.begin = scheduler_.committed_until();
    }
    if (level.workers > 1 && group_[0].prepared.plan.consumes) sequential_.forget_failures();
    const Stats after = totals();
    const int64_t steps = after.steps - before.steps;
    const int64_t groups = after.groups_created - before.groups_created;
    if (level.workers == 1) {
      const auto is_anchored = [](auto& rule) { return rule.prepared.plan.window.anchored(); };
      windows_are_tiny_ =
          std::ranges::all_of(group_, is_anchored) && steps < kLeastStepsPerGroup * groups;
    }
    // Where windows want the same rows, a version takes steps that one worker would be spared.
    const auto progress =
        static_cast<double>(group_[0].prepared.windows_contend ? rows_.begin - first : steps);
    const double taken = clock.seconds();
    level.pace = progress / taken;
    level.seconds += taken;
    level.progress += progress;
    return taken;
  }

  Decision decision() const {
    const Level& most = *std::ranges::max_element(levels_, {}, &Level::seconds);
    const Level& parallel =
        *std::ranges::max_element(levels_.begin(), levels_.end() - 1, {}, &Level::seconds);
    const Level& alone = levels_.back();
    const bool had_trial = parallel.seconds > 0 && alone.seconds > 0;
    if (is_forced_ && most.is_relay)
      return {"speculative", most.workers, "it was asked for, and a relay did best"};
    if (is_forced_ && (most.workers > 1 || verdict_.ways == 0))
      return {"speculative", parallel.workers, "it was asked for"};
    if (!had_trial && verdict_.ways == 0) {
      return {"sequential", 1,
              windows_are_tiny_ ? "the windows are too little work to hand out"
                                : "the run ended before speculation was worth a trial"};
    }
    const double ratio = had_trial ? parallel.progress / parallel.seconds /
                                         (std::max(alone.progress, 1.0) / alone.seconds)
                                   : verdict_.ratio;
    const std::string found =
        std::to_string(parallel.workers) +
        (parallel.is_relay ? " workers in a relay ran at " : " speculative workers ran at ") +
        std::to_string(std::lround(100 * ratio)) + "% of the pace of one";
    if (is_forced_)
      return {"speculative", parallel.workers, found + ", so one did most of the work"};
    return {most.workers > 1 ? "speculative" : "sequential", most.workers,
            had_trial ? found : found + " in an earlier run"};
  }

  GroupState group_;
  Extent rows_;
  Scheduler& scheduler_;
  Team& team_;
  const bool is_forced_;
  const double least_gain_;
  Experience::Verdict& verdict_;
  GroupSequential sequential_;
  std::vector<Level> levels_;  // The tree on ever fewer workers; a relay, if it suits; one.
  size_t current_;
  bool was_unclear_ = false;
  bool windows_are_tiny_ = false;
};

}  // namespace

Decision run_adaptively(GroupState group, Extent rows, Scheduler& scheduler, Team& team) {
  return Controller(group, rows, scheduler, team, false).run();
}

Decision run_speculatively(GroupState group, Extent rows, Scheduler& scheduler, Team& team) {
  const SpeculationSettings& settings = scheduler.settings();
  const bool has_limit = !settings.simulation && !settings.oversubscribe;
  const int workers = has_limit ? std::min(team.size(), team.cores()) : team.size();
  if (workers > 1 && !settings.is_experiment()) {
    Decision decision = Controller(group, rows, scheduler, team, true).run();
    decision.workers = workers;
    return decision;
  }
  if (settings.only_relay && suits_relay(group)) {
    run_in_relay(group[0], rows, team, workers, std::numeric_limits<double>::infinity());
    return {"speculative", workers, "a relay was asked for"};
  }
  scheduler.begin(rows);
  settings.simulation ? simulate(scheduler, workers, team.interrupt())
                      : run_on_threads(scheduler, team, workers);
  return {"speculative", workers, "it was asked for"};
}

}  // namespace spectre
