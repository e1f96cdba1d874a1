// What tells, without the matcher, that an edition has work on a key.
//
// Its *stages* are filters that every match has rows of, in this order. A window sleeps until it
// has rows for all of them, or one on which an evaluation may raise. Till then it can only close,
// without a trace. Where a condition has no filter, every row is taken to pass.
#pragma once

#include "stream/rules/pool.hpp"

namespace spectre {

using FilterId = int32_t;
inline constexpr FilterId kNoFilter = -1;

// How the index of the rules knows a condition.
struct Sieved {
  FilterId filter = kNoFilter;  // It passes every row on which the condition holds or raises.
  bool may_raise = false;       // Also where the filter is in no doubt.
};

struct alignas(64) Trigger {
  // `conditions` has an entry for each of the plan's.
  Trigger(const Term& term, uint32_t its_pool, std::span<const Sieved> conditions);

  Lifespan lifespan;
  Number edition;
  uint32_t pool;       // Among the PoolTriggers.
  bool is_superseded;  // Only a repair still opens its windows.
  bool sleeps = true;
  bool first_row_is_bound = false;  // And so serves for no stage.
  bool opens_at_any_row = false, awaits_any_row = false;
  std::vector<FilterId> stages;
  std::vector<FilterId> wakers;  // A row of these ends the sleep.
  std::vector<FilterId> openers, awaited;
  std::vector<FilterId> filters;  // All of them.
  Cost* cost;
};

struct PoolTrigger {
  Number number;
  bool awaits_any_row = false;
  std::span<const Trigger> editions = {};
};

}  // namespace spectre
