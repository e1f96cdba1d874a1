// A worker's matchers, and which windows get to keep one.
//
// An undecided window is either suspended, or evaluated from its first row when it is next due.
// Suspending takes a matcher of some kilobytes, so it is left to windows that are dear to repeat.
#pragma once

#include "stream/matching/attempt.hpp"

namespace spectre {

class AttemptPool {
 public:
  AttemptPool(const Prepared& prepared, ConsumedSet& consumed, Interrupt& interrupt)
      : prepared_(prepared), consumed_(consumed), interrupt_(interrupt), idle_(fresh()) {}

  // It serves every window that has none of its own.
  Attempt& idle() { return *idle_; }

  // The idle one has taken so many steps on a window, and left it undecided. Returns whether the
  // window keeps it. `leads`: it is its key's first. `is_repeat`: it was evaluated before.
  bool suspend(Pursuit& pursuit, int64_t steps, bool leads, bool is_repeat) {
    if (leads || is_repeat) {
      pursuit.steps_repeated += static_cast<int32_t>(std::min(steps, kRuinousSteps));
    }
    const bool is_dear = (leads && steps > kDearSteps) || pursuit.steps_repeated > kRuinousSteps;
    const bool is_afforded = spare_bytes > 0 && pursuit.steps_repeated > 2 * kDearSteps;
    if (!is_dear && !is_afforded) return false;
    spare_bytes -= idle_->bytes();
    pursuit.steps_repeated = 0;
    pursuit.attempt = std::exchange(idle_, fresh());
    return true;
  }

  void take_back(AttemptPointer attempt) {
    if (spares_.size() < kMostSpares) spares_.push_back(std::move(attempt));
  }

  // What it may still spend on windows that are cheap, but evaluated often.
  int64_t spare_bytes = 0;

 private:
  static constexpr int64_t kDearSteps = 128;  // A few microseconds.
  static constexpr int64_t kRuinousSteps = 1 << 14;
  static constexpr size_t kMostSpares = 32;

  AttemptPointer fresh() {
    if (spares_.empty()) return AttemptPointer(new Attempt(prepared_, consumed_, interrupt_));
    AttemptPointer attempt = std::move(spares_.back());
    spares_.pop_back();
    attempt->reset();
    return attempt;
  }

  const Prepared& prepared_;
  ConsumedSet& consumed_;
  Interrupt& interrupt_;
  std::vector<AttemptPointer> spares_;
  AttemptPointer idle_;
};

}  // namespace spectre
