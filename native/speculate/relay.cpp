#include "speculate/relay.hpp"

#include <array>
#include <utility>

#include "support/stopwatch.hpp"
#include "threads/spin.hpp"

namespace spectre {
namespace {

// Enough that passing the baton is a small share of it, and little enough for a sheet.
constexpr int64_t kStepsPerLeg = 8192;
// With just one, a worker would be idle whenever its leg is shorter than the one before.
constexpr size_t kLegsInHand = 3;
constexpr int64_t kMostWindowsPerLeg = 1 << 12;

bool can_be_scouted(const Condition& condition) {
  return condition.block && condition.sees_first_row_only && !condition.doubt && !condition.index;
}

bool is_worth_scouting(const Condition& condition) {
  if (!can_be_scouted(condition)) return false;
  Evaluator evaluator(*condition.block);
  return DirectTest::of(evaluator).has_value();
}

class Relay {
 public:
  Relay(PartitionState& state, Extent rows, Interrupt& interrupt, double seconds)
      : state_(state),
        prepared_(state.prepared),
        consumed_(state.consumed),
        partition_(state.partition),
        interrupt_(interrupt),
        seconds_(seconds),
        cutter_(prepared_),
        untaken_(rows),
        baton_(rows.begin) {}

  void serve() try {
    Sequential own(prepared_, consumed_, interrupt_);
    Splitter splitter(prepared_);
    // A ring, of which those before `scouted` are done with that.
    std::array<Leg, kLegsInHand> legs;
    size_t run = 0, scouted = 0, taken = 0;
    const auto leg = [&](size_t number) -> Leg& { return legs[number % kLegsInHand]; };
    for (int64_t steps_per_window = 0; baton_.load(std::memory_order_relaxed) != kStopped;) {
      if (run < taken && baton_.load(std::memory_order_acquire) == leg(run).rows.begin) {
        steps_per_window = evaluate(leg(run++), own);
        scouted = std::max(scouted, run);
      } else if (scouted < taken) {
        scouted += !scout_window(leg(scouted), splitter, own.search());
      } else if (taken - run < kLegsInHand &&
                 take(leg(taken), std::exchange(steps_per_window, 0))) {
        ++taken;
      } else if (run < taken) {
        await(leg(run).rows.begin);
      } else {
        return;
      }
    }
  } catch (...) {
    pass(kStopped);
    throw;
  }

  Row done_until() const { return untaken_.begin; }

 private:
  static constexpr Row kStopped = -1;

  struct Leg {
    Extent rows;
    int64_t windows;
    int64_t reach;  // The rows of each window that are worth scouting.
    Row scouted_until;
    HitSheet sheet;
  };

  bool take(Leg& leg, int64_t steps_per_window) {
    const std::unique_lock lock = lock_after_spin(mutex_);
    if (untaken_.size() <= 0 || (has_begun_ && clock_.seconds() > seconds_)) return false;
    has_begun_ = true;
    if (steps_per_window > 0)
      steps_per_window_ = (3 * steps_per_window_ + steps_per_window + 3) / 4;
    leg.windows = std::clamp<int64_t>(kStepsPerLeg / steps_per_window_, 1, kMostWindowsPerLeg);
    leg.rows = {untaken_.begin,
                cutter_.skip(partition_, untaken_.begin, untaken_.end, leg.windows)};
    leg.reach = 2 * kLanes * steps_per_window_;
    leg.scouted_until = std::exchange(untaken_.begin, leg.rows.end);
    leg.sheet.clear();
    return true;
  }

  // False if none was left. It does not look at what is consumed, which would take that from the
  // cache of the true run.
  bool scout_window(Leg& leg, Splitter& splitter, Search& search) const {
    const std::optional<WindowId> id =
        splitter.next(partition_, {leg.scouted_until, 0}, leg.rows.end);
    if (!id) return false;
    const Row start = id->first;
    const Row end = std::min(splitter.window(partition_, *id).end, start + leg.reach);
    leg.scouted_until = start + 1;
    search.probe().use(&leg.sheet);
    search.match().reset(partition_, 0);
    search.match().bind(word_of(start), bit_of(start),
                        {prepared_.code.first_variables()[0], false});
    for (VariableId variable = 0; variable < std::ssize(prepared_.conditions); ++variable) {
      if (can_be_scouted(prepared_.conditions[variable]))
        search.probe().scout(variable, {start + 1, end});
    }
    return true;
  }

  // Returns the steps of a window.
  int64_t evaluate(Leg& leg, Sequential& own) {
    leg.sheet.close();
    own.search().probe().use(&leg.sheet);
    if (prepared_.plan.consumes) own.search().forget_failures();
    const int64_t before = state_.stats.steps;
    own.run(state_, leg.rows);
    const int64_t steps = state_.stats.steps - before;
    pass(state_.blocked_at ? kStopped : leg.rows.end);
    return steps / leg.windows + 1;
  }

  void await(Row first) {
    const auto is_over = [&] { return baton_ == first || baton_ == kStopped; };
    if (spin_until(is_over)) return;
    interrupt_.check();
    std::unique_lock lock(mutex_);
    passed_.wait_for(lock, kLongestSleep, is_over);
  }

  void pass(Row next) {
    {
      const std::lock_guard lock(mutex_);
      if (baton_ != kStopped) baton_ = next;
    }
    passed_.notify_all();
  }

  PartitionState& state_;  // Only for the worker with the baton.
  const Prepared& prepared_;
  ConsumedSet& consumed_;
  const Extent partition_;
  Interrupt& interrupt_;
  const double seconds_;
  const Stopwatch clock_;

  alignas(64) std::mutex mutex_;
  std::condition_variable passed_;
  const Splitter cutter_;
  Extent untaken_;
  int64_t steps_per_window_ = 256;
  bool has_begun_ = false;
  alignas(64) std::atomic<Row> baton_;  // The first row of the leg whose turn it is.
};

}  // namespace

bool suits_relay(GroupState group) {
  const Prepared& rule = group[0].prepared;
  return group.size() == 1 && rule.accelerators.memo && !rule.plan.contiguous &&
         rule.plan.window.anchored() && !rule.code.first_variables().empty() &&
         std::ranges::any_of(rule.conditions, is_worth_scouting);
}

Row run_in_relay(PartitionState& state, Extent rows, Team& team, int workers, double seconds) {
  Relay relay(state, rows, team.interrupt(), seconds);
  team.run(workers, [&](int) { relay.serve(); });
  return relay.done_until();
}

}  // namespace spectre
