// Many rules over the keys of a live stream, which hold each row once for all of them.
//
//   waking/  goes through the keys, and calls the pools that have work on each
//   desks/   goes through the pools, and answers their calls with the query's own matcher
//   state/   is what a key keeps between pushes
//
// Workers share the keys in the first step, and the pools in the second.
#pragma once

#include "stream/matching/matching.hpp"
#include "stream/rules/roster.hpp"
#include "stream/rules/waking/sifter.hpp"

namespace spectre {

class LiveRules final : public Matching {
 public:
  // A rehearsal runs old rows again.
  LiveRules(Roster& roster, bool is_rehearsal) : roster_(roster), is_rehearsal_(is_rehearsal) {}

  // An edition's error is not thrown, but added to the roster's faults.
  std::vector<Piece> evaluate(const Push& push) override;
  Time next_closing(const Key& key, Time) override {
    return key.tracks ? key.tracks->alarm() : kEndOfTime;
  }
  void commit() override;
  void roll_back() override;

 private:
  void find_calls(const Push& push, const Occasion& occasion);
  std::vector<Piece> answer_calls(const Occasion& occasion, Team& team);
  void record_answers();

  Roster& roster_;
  const bool is_rehearsal_;
  std::deque<Sifter> sifters_;  // By worker.
  std::vector<Call> calls_;
  Journal journal_;  // Of the answers.
};

}  // namespace spectre
