#include <ctime>

#include "speculate/workers.hpp"
#include "threads/spin.hpp"

namespace spectre {
namespace {

// Time on a core, so that a thread which was descheduled has not paid.
void burn(double seconds) {
  const auto now = [] {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
  };
  for (const double until = now() + seconds; now() < until;) continue;
}

class Crew {
 public:
  Crew(Scheduler& scheduler, Interrupt& interrupt, double seconds)
      : scheduler_(scheduler), interrupt_(interrupt), seconds_(seconds) {}

  void serve() {
    try {
      double began = 0;
      for (TreeNode* node = nullptr; (node = next(node, began));) work_on(node->version);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      scheduler_.abort();
      announce(true);
      throw;
    }
  }

  double seconds() const { return clock_.seconds(); }

 private:
  void work_on(Version& version) {
    try {
      version.work();
    } catch (const Cancelled&) {
      interrupt_.check();  // Otherwise only this version was dropped.
      return;
    }
    const double row_cost = scheduler_.settings().row_cost;
    if (row_cost == 0) return;
    burn(row_cost * static_cast<double>(version.slice().rows_visited));
    interrupt_.check();
  }

  // Null when the scheduler is done. `began` is when the worker got its latest version.
  TreeNode* next(TreeNode* held, double& began) {
    for (;; held = nullptr) {
      std::unique_lock lock = lock_after_spin(mutex_);
      const double before = clock_.seconds();
      if (before > seconds_) scheduler_.wind_down();
      const Scheduler::Assignment assignment = scheduler_.cycle(held, before - began);
      began = clock_.seconds();
      scheduler_.stats().upkeep_seconds += began - before;
      if (assignment.has_more || scheduler_.is_done()) announce(scheduler_.is_done());
      if (assignment.node || scheduler_.is_done()) return assignment.node;
      wait_for_news(lock);
    }
  }

  void announce(bool to_all) {
    news_.fetch_add(1, std::memory_order_relaxed);
    to_all ? wake_.notify_all() : wake_.notify_one();
  }

  void wait_for_news(std::unique_lock<std::mutex>& lock) {
    const auto has_news = [this, seen = news_.load()] { return news_.load() != seen; };
    lock.unlock();
    if (spin_until(has_news)) return;
    interrupt_.check();
    lock.lock();
    wake_.wait_for(lock, kLongestSleep, has_news);
  }

  Scheduler& scheduler_;
  Interrupt& interrupt_;
  double seconds_;
  Stopwatch clock_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<uint64_t> news_ = 0;
};

}  // namespace

void run_on_threads(Scheduler& scheduler, Team& team, int workers, double seconds) {
  if (!scheduler.settings().oversubscribe) workers = std::min(workers, team.cores());
  scheduler.set_workers(workers);
  Crew crew(scheduler, team.interrupt(), seconds);
  team.run(workers, [&](int) { crew.serve(); });
  scheduler.stats().tree_seconds += crew.seconds();
}

}  // namespace spectre
