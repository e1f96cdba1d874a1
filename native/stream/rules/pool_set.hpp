// The pools of a stream that have the same PARTITION BY and ORDER BY.
#pragma once

#include <map>

#include "stream/rules/matchers/pool_matchers.hpp"
#include "stream/rules/waking/triggers.hpp"

namespace spectre {

// An edition has raised an error or passed a limit. What its pool did in this push means nothing.
struct Fault {
  Number edition;
  std::exception_ptr error;
};

class PoolSet {
 public:
  // `model` is any of its editions.
  PoolSet(const Edition& model, const StreamOptions& options, PoolResources& resources);

  // It has no pattern: only the keys, their order, and what the rules need kept of them.
  StreamPlan& plan() { return plan_; }
  const StreamPlan& plan() const { return plan_; }
  bool empty() const { return pools_.empty(); }

  // In place of the pool with its number, whose tracks it takes over. Call `reindex` afterwards.
  void put(Pool pool);
  bool drop(Number pool) { return pools_.erase(pool) > 0; }
  void reindex();

  const Triggers& triggers() const { return *triggers_; }
  PoolMatchers& matchers_of(Number pool) { return pools_.at(pool).matchers; }
  const Pool* find(Number pool) const;
  std::vector<const Pool*> pools() const;

  std::vector<Fault> faults;  // Of the push in hand.

 private:
  struct Entry {
    Entry(Pool given, PoolResources& resources)
        : pool(std::move(given)), matchers(pool, resources) {}

    const Pool pool;
    PoolMatchers matchers;
  };

  StreamPlan plan_;
  const bool always_keeps_keys_;
  PoolResources& resources_;
  std::map<Number, Entry> pools_;
  std::optional<Triggers> triggers_;
};

}  // namespace spectre
