// Takes the samplers of a pool set to the windows that were picked, and surveys all of them.
//
// It only looks on: no window wakes for it, and no track changes.
#pragma once

#include "stream/matching/matching.hpp"
#include "stream/rules/forecast/picker.hpp"
#include "stream/rules/pool_set.hpp"

namespace spectre {

class RuleSampling {
 public:
  explicit RuleSampling(PoolSet& pool_set) : pool_set_(pool_set) {}

  // Again after each change of the pools.
  void begin(const Samplers& samplers);

  // Null if nothing is to be sampled.
  const Odds* odds_of(const Matching::Push& push);
  // Before the pools answer their calls.
  void sample(std::span<const std::vector<Pick>> picked, const Matching::Push& push);
  std::vector<Survey> survey(const Matching::Standing& standing);

  void commit();
  void roll_back();

 private:
  Census* census_of(const Pick& pick, const CallContext& context);
  void sample(const Pick& pick, const CallContext& context);

  PoolSet& pool_set_;
  std::vector<std::shared_ptr<Sampler>> samplers_;  // As the PoolTriggers.
  Odds odds_;
};

}  // namespace spectre
