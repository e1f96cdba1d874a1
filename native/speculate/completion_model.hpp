// How likely a consumption group is to complete. A model steers scheduling, and never a result.
#pragma once

#include <span>
#include <unordered_set>

#include "support/bits.hpp"

namespace spectre {

struct Outlook {
  Row start;
  int64_t rows_needed;  // The fewest that the match must still bind.
  int64_t rows_left;    // In its window.
};

// Over `rows` input rows, a group went from needing `from` rows to needing `to`.
struct Observation {
  static constexpr int64_t kAbandoned = -1;

  int64_t from;
  int64_t to;
  int64_t rows;
};

class CompletionModel {
 public:
  virtual ~CompletionModel() = default;
  virtual double probability(const Outlook& outlook) const = 0;
  // What one committed version saw, in windows of up to `window_rows`.
  virtual void learn(std::span<const Observation>, int64_t /*window_rows*/) {}
};

class FixedModel : public CompletionModel {
 public:
  explicit FixedModel(double probability) : probability_(probability) {}
  double probability(const Outlook&) const override { return probability_; }

 private:
  double probability_;
};

// Knows which start rows lead to matches, and is certain of the opposite: the scheduler's worst
// case.
class ContraryModel : public CompletionModel {
 public:
  explicit ContraryModel(std::unordered_set<Row> completing) : completing_(std::move(completing)) {}
  double probability(const Outlook& outlook) const override {
    return completing_.contains(outlook.start) ? 0 : 1;
  }

 private:
  std::unordered_set<Row> completing_;
};

}  // namespace spectre
