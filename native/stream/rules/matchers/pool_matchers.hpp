// A pool's matchers: one that serves any key, and one for each key whose open windows are long.
#pragma once

#include <atomic>
#include <unordered_map>

#include "stream/rules/matchers/pool_matcher.hpp"

namespace spectre {

// What the pools of a stream have in common.
struct PoolResources {
  Accelerators accelerators;
  Interrupt& interrupt;
  int64_t long_span;  // From so many rows on, taking a key up anew costs more than a matcher does.
  std::atomic<int64_t> spare_bytes = 64 << 20;  // For the pool matchers that keys keep.
};

class PoolMatchers {
 public:
  PoolMatchers(const Pool& pool, PoolResources& resources) : pool_(pool), resources_(resources) {}
  ~PoolMatchers() { clear(); }

  // Appends what the calls find, in which the rows of a key keep their order.
  void answer(std::span<Call> calls, const CallContext& context, std::vector<Piece>& pieces);
  // The edition that `answer` was at when it threw.
  Number at_work() const { return at_work_; }
  // Null if the call has no window, or its gates raise. It serves until the next call.
  Census* census_of(const Call& call, const CallContext& context);
  void clear();

  std::shared_ptr<Sampler> sampler;  // If the stream forecasts.

 private:
  struct Kept {
    std::unique_ptr<PoolMatcher> matcher;
    int64_t bytes;
  };

  std::unique_ptr<PoolMatcher> new_matcher() const {
    return std::make_unique<PoolMatcher>(pool_, resources_.accelerators, resources_.interrupt);
  }
  std::unique_ptr<PoolMatcher> take_kept(const Key& key);
  // Leaves the pool matcher where it is, if the key may not keep it.
  void offer(const Key& key, std::unique_ptr<PoolMatcher>& matcher);

  const Pool& pool_;
  PoolResources& resources_;
  std::unique_ptr<PoolMatcher> common_;
  std::unique_ptr<PoolMatcher> of_census_;  // It spoils no other's cache.
  std::unordered_map<int64_t, Kept> kept_;  // By the keys' serials.
  Number at_work_ = 0;
};

}  // namespace spectre
