// Many rules over the keys of a live stream, which hold each row once for all of them.
//
//   waking/   goes through the keys, and calls the pools that have work on each
//   matchers/ goes through the pools, and answers their calls with the query's own matcher
//   forecast/ samples the pools' windows between those two steps, if the stream forecasts
//   state/    is what a key keeps between pushes
//
// Workers share the keys in the first step, and the pools in the second.
#pragma once

#include "stream/matching/matching.hpp"
#include "stream/rules/forecast/rule_sampling.hpp"
#include "stream/rules/pool_set.hpp"
#include "stream/rules/waking/call_finder.hpp"

namespace spectre {

class LiveRules final : public Matching {
 public:
  // A rehearsal runs old rows again.
  LiveRules(PoolSet& pool_set, bool is_rehearsal)
      : pool_set_(pool_set), is_rehearsal_(is_rehearsal), sampling_(pool_set) {}

  // An edition's error is not thrown, but added to the pool set's faults.
  std::vector<Piece> evaluate(const Push& push) override;
  Time next_closing(const Key& key, Time) override {
    return key.tracks ? key.tracks->alarm() : kEndOfTime;
  }
  void commit() override;
  void roll_back() override;

  void sample_with(const Samplers& samplers) override { sampling_.begin(samplers); }
  std::vector<Survey> survey(const Standing& standing) override {
    return sampling_.survey(standing);
  }

 private:
  void find_calls(const Push& push, const CallContext& context);
  std::vector<Piece> answer_calls(const CallContext& context, Team& team);
  void record_answers();

  PoolSet& pool_set_;
  const bool is_rehearsal_;
  RuleSampling sampling_;
  std::deque<CallFinder> call_finders_;  // By worker.
  std::vector<Call> calls_;
  Journal journal_;  // Of the answers.
};

}  // namespace spectre
