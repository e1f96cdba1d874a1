// A slice is computed when it begins, and its effects are published when its virtual time is up.
// Cycles queue for one virtual lock, and a sleeping worker takes time to wake.
#include <queue>
#include <random>

#include "speculate/workers.hpp"

namespace spectre {
namespace {

class Simulator {
 public:
  Simulator(Scheduler& scheduler, int workers)
      : scheduler_(scheduler),
        costs_(*scheduler.settings().simulation),
        random_(costs_.seed),
        sleepers_(workers - 1) {}

  double run(Interrupt& interrupt) {
    for (arrive(0, nullptr); !arrivals_.empty() && !scheduler_.is_done();) {
      if (arrivals_made_ % 256 == 0) interrupt.check();
      const Arrival arrival = arrivals_.top();
      arrivals_.pop();
      if (is_update_late(arrival.node)) {
        work(arrival.time, *arrival.node, arrival.seconds);
      } else {
        take_cycle(arrival);
      }
    }
    if (!scheduler_.is_done()) throw std::logic_error("every simulated worker fell asleep");
    return lock_free_at_;
  }

 private:
  struct Arrival {
    double time;
    int64_t number;
    TreeNode* node;
    double seconds;  // Spent on it since the last cycle.

    bool operator<(const Arrival& other) const {
      return time != other.time ? time > other.time : number > other.number;
    }
  };

  // The standard fixes the engine's output, but not that of the distributions.
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  void arrive(double time, TreeNode* node, double seconds = 0) {
    arrivals_.push({time, arrivals_made_++, node, seconds});
  }

  bool is_update_late(const TreeNode* node) {
    return node && !node->dropped && !node->version.is_finished() &&
           uniform() < costs_.late_update_chance;
  }

  void take_cycle(const Arrival& arrival) {
    const int64_t visits_before = scheduler_.stats().upkeep_visits;
    const Scheduler::Assignment assignment = scheduler_.cycle(arrival.node, arrival.seconds);
    const auto visits = static_cast<double>(scheduler_.stats().upkeep_visits - visits_before);
    const double upkeep = costs_.cycle_cost + costs_.visit_cost * visits;
    scheduler_.stats().upkeep_seconds += upkeep;
    lock_free_at_ = std::max(lock_free_at_, arrival.time) + upkeep;
    if (assignment.has_more && sleepers_ > 0) {
      --sleepers_;
      arrive(lock_free_at_ + costs_.wake_cost, nullptr);
    }
    if (assignment.node) return work(lock_free_at_, *assignment.node, 0);
    ++sleepers_;
  }

  void work(double now, TreeNode& node, double spent) {
    const Slice before = node.version.slice();
    node.version.work();
    const Slice& after = node.version.slice();
    double duration = costs_.step_cost * static_cast<double>(after.steps - before.steps + 1) +
                      scheduler_.settings().row_cost *
                          static_cast<double>(after.rows_visited - before.rows_visited);
    duration *= 1 + costs_.jitter * (2 * uniform() - 1);
    if (uniform() < costs_.stall_chance)
      duration += (duration + costs_.wake_cost) * 100 * uniform();
    arrive(now + duration, &node, spent + duration);
  }

  Scheduler& scheduler_;
  const SimulationSettings& costs_;
  std::mt19937_64 random_;
  int sleepers_;
  std::priority_queue<Arrival> arrivals_;
  int64_t arrivals_made_ = 0;
  double lock_free_at_ = 0;
};

}  // namespace

void simulate(Scheduler& scheduler, int workers, Interrupt& interrupt) {
  scheduler.set_workers(workers);
  const double seconds = Simulator(scheduler, workers).run(interrupt);
  scheduler.stats().simulated_seconds += seconds;
  scheduler.stats().tree_seconds += seconds;
}

}  // namespace spectre
