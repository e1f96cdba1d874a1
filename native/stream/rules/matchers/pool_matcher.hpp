// Evaluates one pool, on one key at a time.
//
// Its tables show, in place, just the rows that the pool's windows hold on that key. So its gates
// and its consumed rows take a few words, however many rows the stream has. It is a cache: if the
// same key comes back and its rows have not moved, the matchers go on where they stopped.
#pragma once

#include "stream/rules/matchers/rule_matcher.hpp"

namespace spectre {

// A pool has work on a key.
struct Call {
  Key* key;
  Row from;     // No window before it needs a look, but for those that the pool's track has.
  Track track;  // It names the pool, and becomes the result.
};

// What all calls of a push have in common.
struct CallContext {
  const StreamPlan& keying;
  const Store& store;
  Time watermark;
  bool is_rehearsal;
  Interrupt& interrupt;
  SkipReports* skips;
};

class PoolMatcher {
 public:
  PoolMatcher(const Pool& pool, Accelerators accelerators, Interrupt& interrupt);
  PoolMatcher(const PoolMatcher&) = delete;

  // After an exception, the pool matcher is of no further use. `at_work` names the edition in hand.
  void answer(Call& call, const CallContext& context, Sampler* sampler, Number& at_work);
  // In place of an answer: a census that has the windows which the call would go through.
  Census* census_of(const Call& call, const CallContext& context);
  // What it has found since the last time. The store must not have changed.
  void collect(std::vector<Piece>& pieces);

  // The rows from the first open window of its key on.
  int64_t span() const { return span_; }
  int64_t bytes() const;

 private:
  bool turn_to(const Call& call, const CallContext& context);
  void take_up(const Key& key, const PoolState* state, Row from);
  void take_turns(Number& at_work);
  Track track_on(const Key& key, const CallContext& context);

  const Pool& pool_;
  Interrupt& interrupt_;
  int64_t lookback_ = 0;
  bool consumes_ = false;
  RowView view_;
  std::deque<RuleMatcher> members_;
  std::optional<Census> census_;
  int64_t census_serves_ = -1;  // After so many dismissals, of all editions.

  Row begin_ = 0;  // The key's row at which the pool started.
  int64_t span_ = 0;
  std::shared_ptr<const PoolState> state_;  // The last one that it gave.
  uint32_t moves_ = 0;                      // Of that key, by then.
};

}  // namespace spectre
