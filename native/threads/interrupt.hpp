// Lets the host stop a run, as on Ctrl-C. Every long loop calls `check`.
#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <thread>

#include "support/errors.hpp"
#include "support/stopwatch.hpp"

namespace spectre {

class Interrupt {
 public:
  struct TimedOut {};

  // `poll` throws to stop the run. Only the thread that calls this constructor runs it.
  explicit Interrupt(std::function<void()> poll = {}) : poll_(std::move(poll)) {}

  void check() {
    if (raised_.load(std::memory_order_relaxed)) throw Cancelled();
    if (!poll_ || std::this_thread::get_id() != owner_) return;
    if (since_poll_.seconds() < kPollSeconds) return;
    since_poll_ = Stopwatch();
    try {
      poll_();
      if (since_start_.seconds() > patience_) throw TimedOut();
    } catch (...) {
      raise();
      throw;
    }
  }

  void time_out_after(double seconds) { patience_ = seconds; }

  // Makes every later `check` throw Cancelled.
  void raise() { raised_.store(true, std::memory_order_relaxed); }

 private:
  static constexpr double kPollSeconds = 0.05;

  std::function<void()> poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Stopwatch since_start_, since_poll_;
  double patience_ = std::numeric_limits<double>::infinity();
  std::atomic<bool> raised_ = false;
};

}  // namespace spectre
