// The learned model of completion: a Markov chain that takes one step for each input row.
//
// A state is the number of rows that a match still needs, in at most 64 buckets. State 0
// (completed) and the last (abandoned) absorb. Observed transitions are blended into the matrix T
// by exponential smoothing, and P(complete within n rows | state d) is entry (d, 0) of T^n. That
// one column is kept for up to 256 evenly spaced n, and interpolated between them.
#pragma once

#include <vector>

#include "speculate/completion_model.hpp"

namespace spectre {

class MarkovModel : public CompletionModel {
 public:
  using Matrix = std::vector<std::vector<double>>;

  // `fewest_rows` is what a whole match needs.
  explicit MarkovModel(int64_t fewest_rows);

  double probability(const Outlook& outlook) const override;
  int64_t rows_to_complete(const Outlook& outlook) const override;
  void learn(std::span<const Observation> observations, int64_t window_rows) override;
  Calibration* calibration() override { return &calibration_; }

  int64_t fewest_rows() const { return fewest_rows_; }
  const Matrix& transitions() const { return transitions_; }
  size_t state_of(int64_t rows_needed) const;
  int64_t rows_per_power() const { return rows_per_power_; }

 private:
  double completion_within(size_t state, int64_t rows) const;
  void count(const Observation& observation);
  void smooth();
  void tabulate_powers();

  int64_t fewest_rows_;
  int64_t bucket_width_;
  size_t abandoned_;  // The last state.
  Calibration calibration_;
  Matrix transitions_;
  Matrix counts_;
  std::vector<bool> ever_observed_;
  int64_t lessons_ = 0;
  int64_t longest_window_ = 1;
  int64_t rows_per_power_ = 1;
  Matrix completion_;  // By power, then by state. Empty until something is learned.
};

}  // namespace spectre
