// One query over a live input: shares the keys that a push has touched among its workers.
#pragma once

#include "stream/keys/touched_keys.hpp"
#include "stream/matching/key_worker.hpp"
#include "stream/matching/live_conditions.hpp"

namespace spectre {

// It has no rows yet.
Input empty_input(const StreamPlan& plan, Accelerators accelerators, Interrupt& interrupt);

class LiveQuery {
 public:
  LiveQuery(const StreamPlan& plan, Input& input, ConsumedSet& consumed, Accelerators accelerators,
            Interrupt& interrupt);

  const Stats& stats() const { return stats_; }
  const Decision& decision() const { return decision_; }
  LiveConditions& conditions() { return conditions_; }

  // Call when the input's gates have been replaced.
  void follow_gates();
  // With all that they have cached. Not between `evaluate` and the commit or rollback.
  void dismiss_workers() {
    workers_.clear();
    ++dismissals_;
  }
  // A matcher that others have made of `prepared` serves while this stays the same.
  int64_t dismissals() const { return dismissals_; }
  const Prepared& prepared() const { return prepared_; }

  void begin_forecasts() { context_.forecasts = true; }
  const std::deque<KeyWorker>& workers() const { return workers_; }

  // The keys already hold `bytes` beside their rows.
  std::vector<OutputBatch> evaluate(const TouchedKeys& keys, const Store& store, int64_t bytes,
                                    const Effort& effort);
  Time next_closing(const Key& key, Time watermark) {
    return worker(0).next_closing(key, watermark);
  }

  // For a caller that takes the keys to a worker itself.
  KeyWorker& worker(size_t number);
  OutputBatch take_output(size_t number);

  void commit();
  void roll_back();

 private:
  // One task is some keys for one worker. A hot key is for the whole team.
  struct Tasks {
    std::vector<Key*> hot, others;
    std::vector<size_t> cuts{0};  // Of `others`.

    size_t size() const { return cuts.size() - 1; }
  };

  static Tasks plan_tasks(const TouchedKeys& keys, const Effort& effort);

  Prepared prepared_;
  LiveConditions conditions_;
  const Program measures_;
  Experience experience_;
  KeyWorker::Context context_;
  std::deque<KeyWorker> workers_;
  int64_t dismissals_ = 0;
  Stats stats_;
  Decision decision_{"sequential", 1, "the pushes are small"};
};

}  // namespace spectre
