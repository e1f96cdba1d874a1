// Counts a worker's steps. Every few thousand, it checks for interrupts and calls an audit.
#pragma once

#include <functional>

#include "threads/interrupt.hpp"

namespace spectre {

class Meter {
 public:
  Meter(Interrupt& interrupt, std::function<void()> audit)
      : interrupt_(interrupt), audit_(std::move(audit)) {}

  int64_t steps() const { return steps_; }

  void tick(int64_t steps = 1) {
    steps_ += steps;
    if (steps_ >= next_check_) [[unlikely]]
      check();
  }

  // For work that was done without a tick.
  void charge(int64_t steps) { steps_ += steps; }

  // From another thread: makes the work end in Cancelled, or lets it go on again.
  void set_cancelled(bool cancelled) { cancelled_.store(cancelled, std::memory_order_relaxed); }

 private:
  static constexpr int64_t kStepsPerCheck = 4096;

  [[gnu::noinline]] void check() {
    next_check_ = steps_ + kStepsPerCheck;
    if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
    interrupt_.check();
    audit_();
  }

  Interrupt& interrupt_;
  std::function<void()> audit_;
  int64_t steps_ = 0;
  int64_t next_check_ = kStepsPerCheck;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace spectre
