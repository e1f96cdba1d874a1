// How likely a consumption group is to complete. A model steers scheduling, and never a result.
#pragma once

#include <span>
#include <unordered_set>

#include "speculate/calibration.hpp"
#include "support/bits.hpp"

namespace spectre {

struct Outlook {
  Row start;                  // kNoRow while the window is still to find one.
  int64_t rows_needed;        // The fewest that the match must still bind.
  int64_t rows_left;          // In its window, less those in which earlier windows left it nothing.
  int64_t harmless_rows = 0;  // The first of them, if it changes no later window by ending there.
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
  // That it completes, and not within its harmless rows.
  virtual double probability(const Outlook& outlook) const = 0;
  // The rows that it typically takes if it completes, or 0 if that is not known.
  virtual int64_t rows_to_complete(const Outlook&) const { return 0; }
  // What one committed version saw, in windows of up to `window_rows`.
  virtual void learn(std::span<const Observation>, int64_t /*window_rows*/) {}
  // Only a model that learns has one.
  virtual Calibration* calibration() { return nullptr; }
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
