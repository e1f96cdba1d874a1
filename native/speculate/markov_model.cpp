#include "speculate/markov_model.hpp"

#include <algorithm>
#include <numeric>

namespace spectre {
namespace {

using Matrix = MarkovModel::Matrix;

constexpr int64_t kBuckets = 64;
constexpr int64_t kPowers = 256;
constexpr int64_t kLeastRowsPerPower = 10;
constexpr int64_t kLessonsPerRefresh = 32;
constexpr double kWeightOfNew = 0.7;
// Smaller entries are dropped: they cannot matter, and denormal numbers are slow.
constexpr double kNegligible = 1e-30;

int64_t divide_up(int64_t count, int64_t divisor) {
  return count / divisor + (count % divisor > 0);
}

Matrix zeros(size_t size) { return Matrix(size, std::vector<double>(size)); }

Matrix identity(size_t size) {
  Matrix matrix = zeros(size);
  for (size_t i = 0; i < size; ++i) matrix[i][i] = 1;
  return matrix;
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix product = zeros(left.size());
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t k = 0; k < left.size(); ++k) {
      const double factor = left[i][k];
      if (factor < kNegligible) continue;
      for (size_t j = 0; j < left.size(); ++j) product[i][j] += factor * right[k][j];
    }
  }
  return product;
}

Matrix power(Matrix base, int64_t exponent) {
  Matrix result = identity(base.size());
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

}  // namespace

MarkovModel::MarkovModel(int64_t fewest_rows)
    : fewest_rows_(fewest_rows),
      bucket_width_(divide_up(std::max<int64_t>(fewest_rows, 1), kBuckets)),
      abandoned_(divide_up(std::max<int64_t>(fewest_rows, 1), bucket_width_) + 1),
      transitions_(identity(abandoned_ + 1)),
      counts_(zeros(abandoned_ + 1)),
      ever_observed_(abandoned_ + 1) {}

size_t MarkovModel::state_of(int64_t rows_needed) const {
  if (rows_needed == Observation::kAbandoned) return abandoned_;
  return std::min<size_t>(divide_up(rows_needed, bucket_width_), abandoned_ - 1);
}

double MarkovModel::probability(const Outlook& outlook) const {
  if (outlook.rows_needed > outlook.rows_left) return 0;
  if (completion_.empty()) return 0.5;
  const size_t state = state_of(outlook.rows_needed);
  const double harmless =
      outlook.harmless_rows > 0 ? completion_within(state, outlook.harmless_rows) : 0;
  return std::max(0.0,
                  completion_within(state, std::max<int64_t>(outlook.rows_left, 1)) - harmless);
}

// The median.
int64_t MarkovModel::rows_to_complete(const Outlook& outlook) const {
  if (completion_.empty() || outlook.rows_left <= 0) return 0;
  const size_t state = state_of(outlook.rows_needed);
  const double half = completion_within(state, outlook.rows_left) / 2;
  const auto reached = std::ranges::partition_point(
      completion_, [&](const auto& column) { return column[state] < half; });
  return std::max<int64_t>(0,
                           (reached - completion_.begin()) * rows_per_power_ - rows_per_power_ / 2);
}

double MarkovModel::completion_within(size_t state, int64_t rows) const {
  const auto below = static_cast<size_t>(rows / rows_per_power_);
  if (below + 1 >= completion_.size()) return completion_.back()[state];
  const double share = static_cast<double>(rows % rows_per_power_) / rows_per_power_;
  return std::clamp((1 - share) * completion_[below][state] + share * completion_[below + 1][state],
                    0.0, 1.0);
}

void MarkovModel::learn(std::span<const Observation> observations, int64_t window_rows) {
  if (observations.empty()) return;
  for (const Observation& observation : observations) count(observation);
  longest_window_ = std::max(longest_window_, window_rows);
  if (++lessons_ % kLessonsPerRefresh != 0) return;
  smooth();
  tabulate_powers();
}

// Progress is taken to be even over the observed rows.
void MarkovModel::count(const Observation& observation) {
  const size_t from = state_of(observation.from), to = state_of(observation.to);
  const auto rows = static_cast<double>(observation.rows);
  if (from == 0 || rows <= 0) return;
  if (to >= from) {
    counts_[from][from] += rows - 1;
    counts_[from][to] += 1;
    return;
  }
  const double rows_per_need = rows / static_cast<double>(observation.from - observation.to);
  int64_t needed = observation.from;
  for (size_t state = from; state > 0 && state >= to; --state) {
    const int64_t leaving = std::max<int64_t>((state - 1) * bucket_width_, observation.to);
    const double leaves = state > to;
    counts_[state][state] += std::max(0.0, rows_per_need * (needed - leaving) - leaves);
    counts_[state][state - 1] += leaves;
    needed = leaving;
  }
}

// A state that was not observed keeps its row.
void MarkovModel::smooth() {
  for (size_t state = 1; state < abandoned_; ++state) {
    std::vector<double>& counts = counts_[state];
    const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
    if (total == 0) continue;
    const double weight = ever_observed_[state] ? kWeightOfNew : 1;
    ever_observed_[state] = true;
    for (size_t to = 0; to < counts.size(); ++to) {
      transitions_[state][to] =
          (1 - weight) * transitions_[state][to] + weight * counts[to] / total;
      counts[to] = 0;
    }
  }
}

void MarkovModel::tabulate_powers() {
  rows_per_power_ = std::max(kLeastRowsPerPower, divide_up(longest_window_, kPowers));
  const Matrix stride = power(transitions_, rows_per_power_);
  completion_.assign(divide_up(longest_window_, rows_per_power_) + 1,
                     std::vector<double>(stride.size()));
  completion_[0][0] = 1;
  for (size_t step = 1; step < completion_.size(); ++step) {
    const std::vector<double>& before = completion_[step - 1];
    for (size_t state = 0; state < abandoned_; ++state) {
      const double sum =
          std::transform_reduce(before.begin(), before.end(), stride[state].begin(), 0.0);
      completion_[step][state] = sum < kNegligible ? 0 : sum;
    }
  }
}

}  // namespace spectre
