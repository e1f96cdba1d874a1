// Decides how likely a version must be to survive, to be worth a worker.
//
// Throughput follows the sum of the running versions' probabilities, and each costs the same. So
// one bar for all moments saves the most work for a given loss. It moves until the versions below
// it hold a small share of what all the workers could achieve.
#pragma once

#include <algorithm>

namespace spectre {

class Elasticity {
 public:
  bool pays(double probability) const { return probability >= bar_; }

  // The sums of the top k probabilities of one cycle: of those that paid, and of the others.
  void review(double taken, double forgone) {
    if (taken == 0) return;
    usual_ += kPace * (taken + forgone - usual_);
    bar_ *= 1 + kPace * std::max(-10.0, 1 - forgone / (kShareForgone * usual_));
    bar_ = std::clamp(bar_, kLowestBar, kHighestBar);
  }

 private:
  static constexpr double kShareForgone = 0.01, kPace = 0.002;
  static constexpr double kLowestBar = 0.005, kHighestBar = 0.04;

  double bar_ = 0.01;
  double usual_ = 1;
};

}  // namespace spectre
