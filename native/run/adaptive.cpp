#include "run/adaptive.hpp"

#include <cmath>
#include <utility>

#include "window/group_sequential.hpp"

namespace spectre {
namespace {

constexpr double kTrialSeconds = 0.002;
constexpr double kLongestWaitSeconds = 0.5;
// More workers must earn their cores.
constexpr double kLeastGain = 1.1;
constexpr double kNearMiss = 0.6;
// Below this, a window's bookkeeping under speculation costs as much as the window.
constexpr int64_t kLeastStepsPerGroup = 12;
constexpr int64_t kFarAhead = 1 << 14;

class Controller {
 public:
  Controller(GroupState group, Extent rows, Scheduler& scheduler, Team& team)
      : group_(group),
        rows_(rows),
        scheduler_(scheduler),
        team_(team),
        sequential_(group, team.interrupt()) {
    for (int workers = team.size(); workers > 1; workers /= 2) levels_.push_back({workers});
    levels_.push_back({1});
    current_ = levels_.size() - 1;
  }

  Decision run() {
    for (double wait = kTrialSeconds / 2; !is_done();) {
      run_epoch(levels_[current_], wait);
      const size_t rival = next_rival();
      if (rival == current_) {
        wait = std::min(2 * wait, kLongestWaitSeconds);
        continue;
      }
      run_epoch(levels_[rival], kTrialSeconds);
      const double ratio = levels_[rival].pace / levels_[current_].pace;
      const bool has_more = rival < current_;
      const bool wins = has_more ? ratio > kLeastGain : ratio * kLeastGain > 1;
      // One stall can make several workers look slow, and their first trial is a cold one.
      const bool is_unclear = wins ? !has_more : has_more && ratio > kNearMiss;
      if (is_unclear && !std::exchange(was_unclear_, true)) {
        wait = kTrialSeconds;
        continue;
      }
      if (wins || !is_unclear) was_unclear_ = false;
      if (wins) current_ = rival;
      wait =
          wins ? 8 * kTrialSeconds : std::clamp(3 * wait, 8 * kTrialSeconds, kLongestWaitSeconds);
    }
    return decision();
  }

 private:
  struct Level {
    int workers;
    double pace = 0;
    double seconds = 0;
    double steps = 0;
  };

  bool is_done() const { return rows_.begin >= rows_.end || group_[0].blocked_at; }

  Stats totals() const {
    Stats sum;
    for (const PartitionState& rule : group_) sum.add(rule.stats);
    return sum;
  }

  // From one worker, each number in turn, the largest first; from several, a neighbour.
  size_t next_rival() {
    const size_t sequential = levels_.size() - 1;
    if (current_ == sequential) {
      // Each version would have to find out anew what this worker knows to fail.
      const bool knows_much = sequential_.failures_reach() - rows_.begin > kFarAhead;
      return windows_are_tiny_ || knows_much ? current_ : trials_++ % sequential;
    }
    if (levels_[current_].pace < levels_[sequential].pace * kLeastGain) return sequential;
    return current_ > 0 && trials_++ % 2 == 0 ? current_ - 1 : current_ + 1;
  }

  void run_epoch(Level& level, double seconds) {
    if (is_done()) return;
    const Stats before = totals();
    const Stopwatch clock;
    if (level.workers == 1) {
      while (!is_done() && clock.seconds() < seconds) {
        rows_.begin = sequential_.run(rows_, 1 << 14);
      }
    } else {
      scheduler_.begin(rows_);
      run_on_threads(scheduler_, team_, level.workers, seconds);
      rows_.begin = scheduler_.committed_until();
      if (group_[0].prepared.plan.consumes) sequential_.forget_failures();
    }
    const Stats after = totals();
    const int64_t steps = after.steps - before.steps;
    const int64_t groups = after.groups_created - before.groups_created;
    if (level.workers == 1) {
      const auto is_anchored = [](auto& rule) { return rule.prepared.plan.window.anchored(); };
      windows_are_tiny_ =
          std::ranges::all_of(group_, is_anchored) && steps < kLeastStepsPerGroup * groups;
    }
    level.pace = static_cast<double>(steps) / clock.seconds();
    level.seconds += clock.seconds();
    level.steps += static_cast<double>(steps);
  }

  Decision decision() const {
    const Level& most = *std::ranges::max_element(levels_, {}, &Level::seconds);
    const Level& parallel = most.workers > 1 ? most : levels_.front();
    if (parallel.seconds == 0) {
      return {"sequential", 1,
              windows_are_tiny_ ? "the windows are too little work to hand out"
                                : "the run ended before speculation was worth a trial"};
    }
    const Level& alone = levels_.back();
    const double ratio =
        parallel.steps / parallel.seconds / (std::max(alone.steps, 1.0) / alone.seconds);
    return {most.workers > 1 ? "speculative" : "sequential", most.workers,
            std::to_string(parallel.workers) + " speculative workers ran at " +
                std::to_string(std::lround(100 * ratio)) + "% of the pace of one"};
  }

  GroupState group_;
  Extent rows_;
  Scheduler& scheduler_;
  Team& team_;
  GroupSequential sequential_;
  std::vector<Level> levels_;  // From all workers down to one.
  size_t current_;
  size_t trials_ = 0;
  bool was_unclear_ = false;
  bool windows_are_tiny_ = false;
};

}  // namespace

Decision run_adaptively(GroupState group, Extent rows, Scheduler& scheduler, Team& team) {
  return Controller(group, rows, scheduler, team).run();
}

}  // namespace spectre
