// What the runs of one query have learned, for its next range or push. It never changes a result.
#pragma once

#include <memory>
#include <mutex>
#include <utility>

#include "speculate/markov_model.hpp"

namespace spectre {

class Experience {
 public:
  // Which way to run did best, and how long it goes on before another gets a trial.
  struct Verdict {
    size_t ways = 0;  // Those that there were to choose from. 0 before the first trial.
    size_t best = 0;
    size_t trials = 0;
    double ratio = 0;  // The pace of several workers against that of one.
    double wait = 0;
    double waited = 0;
  };

  struct Lessons {
    std::unique_ptr<MarkovModel> model;
    int64_t run_length = 0;
    Verdict of_auto, of_forced;
  };

  // A run that goes on beside the one that took them starts from nothing.
  Lessons take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(lessons_, {});
  }

  void keep(Lessons lessons) {
    const std::lock_guard lock(mutex_);
    lessons_ = std::move(lessons);
  }

 private:
  std::mutex mutex_;
  Lessons lessons_;
};

}  // namespace spectre
