// Draws the pools at whose windows on a key forecasts will look. Sleeping windows are among them,
// or only those that come near a match would be seen.
#pragma once

#include "stream/forecast/sampler.hpp"
#include "stream/rules/waking/new_rows.hpp"

namespace spectre {

struct Pick {
  Key* key;
  uint32_t pool;  // Among the PoolTriggers.
  Row from;       // As in a call.
  Row first_new;
};

// Of one push. A key is drawn first, since it may have hundreds of pools, and then each of those.
struct Odds {
  const Triggers* triggers = nullptr;
  const Store* store = nullptr;
  Time watermark = kStartOfTime;
  double of_key = 1;
  std::vector<double> of_pool;
};

class Picker {
 public:
  // Without odds it is off.
  void begin(const Odds* odds, std::vector<Pick>& picks);
  bool is_on() const { return odds_ != nullptr; }
  // Before anything of the key changes. `hits` are those of its rows from `first_new` on.
  void pick(Key& key, Row first_new, std::span<const NewRows::Hit> hits);

 private:
  const Odds* odds_ = nullptr;
  std::vector<Pick>* picks_ = nullptr;
  std::vector<size_t> places_;  // By pool: where in the picks it was last put.
};

}  // namespace spectre
