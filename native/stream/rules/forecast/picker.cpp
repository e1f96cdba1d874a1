#include "stream/rules/forecast/picker.hpp"

namespace spectre {

void Picker::begin(const Odds* odds, std::vector<Pick>& picks) {
  odds_ = odds;
  picks_ = &picks;
  if (odds) places_.resize(odds->of_pool.size());
}

void Picker::pick(Key& key, Row first_new, std::span<const NewRows::Hit> hits) {
  if (key.progress.rows == 0) return;
  const Triggers& triggers = *odds_->triggers;
  const int64_t arrival = odds_->store->arrival(key.partition().end - 1);
  if (!Sampler::is_picked(odds_->of_key, arrival, odds_->watermark, 0)) return;
  const auto offer = [&](uint32_t pool, Row from) {
    const Number number = triggers.pools()[pool].number;
    if (!Sampler::is_picked(odds_->of_pool[pool], arrival, odds_->watermark, number)) return;
    size_t& place = places_[pool];
    if (place >= picks_->size() || (*picks_)[place].key != &key || (*picks_)[place].pool != pool) {
      place = picks_->size();
      picks_->push_back({&key, pool, from, first_new});
    }
    (*picks_)[place].from = std::min((*picks_)[place].from, from);
  };
  if (key.tracks) {
    for (const Track& track : key.tracks->busy()) {
      const PoolTrigger* pool = track.is_open() ? triggers.pool(track.pool) : nullptr;
      if (pool) offer(static_cast<uint32_t>(pool - triggers.pools().data()), first_new);
    }
    key.tracks->sleepers.for_each([&](const Sleeper& sleeper) {
      if (const Trigger* trigger = triggers.trigger(sleeper.edition))
        offer(trigger->pool, sleeper.first);
    });
  }
  if (first_new == key.progress.rows) return;
  for (const NewRows::Hit& hit : hits) {
    for (const Trigger* trigger : triggers.of(hit.filter).opened) offer(trigger->pool, first_new);
  }
  for (const Trigger* trigger : triggers.opened_by_any_row()) offer(trigger->pool, first_new);
}

}  // namespace spectre
