// Corrects a model's forecasts by how often like ones came true.
//
// The chain takes rows to be independent. Real ones come in bursts, which leaves it too sure of
// itself, and a scheduler that is too sure puts all workers on one path.
#pragma once

#include <array>
#include <cstddef>

namespace spectre {

// Forecasts, counted by their size. Near-certain ones have bins of their own.
struct Forecasts {
  static constexpr size_t kBins = 12;

  static size_t bin_of(double forecast) {
    if (forecast < 0.005) return 0;
    return forecast > 0.995 ? kBins - 1 : 1 + static_cast<size_t>(forecast * (kBins - 2));
  }

  void add(double forecast) { ++made[bin_of(forecast)]; }

  std::array<float, kBins> made{};
};

class Calibration {
 public:
  double corrected(double forecast) const {
    const Bin& bin = bins_[Forecasts::bin_of(forecast)];
    return (bin.came_true + kWeightOfForecast * forecast) / (bin.made + kWeightOfForecast);
  }

  // The forecasts for one group weigh one together, since they have one outcome.
  void review(const Forecasts& forecasts, bool came_true) {
    float total = 0;
    for (const float made : forecasts.made) total += made;
    for (size_t i = 0; i < Forecasts::kBins && total > 0; ++i) {
      const double weight = forecasts.made[i] / total, kept = 1 - weight / kMemory;
      bins_[i] = {bins_[i].made * kept + weight, bins_[i].came_true * kept + weight * came_true};
    }
  }

 private:
  static constexpr double kWeightOfForecast = 1;
  static constexpr double kMemory = 64;  // In groups.

  struct Bin {
    double made = 0;
    double came_true = 0;
  };

  std::array<Bin, Forecasts::kBins> bins_;
};

}  // namespace spectre
