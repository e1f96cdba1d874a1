#include "stream/rules/waking/sifter.hpp"

namespace spectre {

void Sifter::sift(std::span<Key* const> keys, const TouchedKeys& touched, const Triggers& triggers,
                  const Occasion& occasion, std::vector<Call>& calls) {
  triggers_ = &triggers;
  occasion_ = &occasion;
  calls_ = &calls;
  marks_.resize(triggers.pools().size());
  hit_at_.resize(triggers.index().filters().size());
  const std::vector<SortKey>& order = occasion.keying.plan.order_by;
  const Cells* clock = order.empty() ? nullptr : &occasion.store[order[0].column];
  const bool is_plain = clock && clock->kind() == Kind::Int && !clock->may_have_nulls();
  plain_times_ = is_plain ? clock->as<int64_t>() : nullptr;
  news_.read(keys, touched, triggers, occasion.store, occasion.interrupt);
  for (size_t number = 0; number < keys.size(); ++number) sift(*keys[number], news_.of(number));
}

// Older windows come first: one that closes among the new rows must have seen those before.
void Sifter::sift(Key& key, const News::Share& share) {
  key_ = &key;
  fresh_ = {key.progress.rows - share.rows.size(), key.progress.rows};
  shift_ = share.rows.begin - fresh_.begin;
  ++stamp_;
  for (const News::Hit& hit : share.hits) hit_at_[hit.filter] = stamp_;
  if (key.tracks) {
    review_tracks();
    news_.lists_awaited() ? pursue_by(share.hits) : pursue_all();
  }
  for (const News::Hit& hit : share.hits) {
    for (const Watch* watch : triggers_->of(hit.filter).opened) {
      open(*watch, hit.first - shift_, hit.last - shift_);
    }
  }
  for (const Watch* watch : triggers_->opened_by_any_row()) {
    if (fresh_.size() > 0) open(*watch, fresh_.begin, fresh_.end - 1);
  }
  sweep_if_due();
  key.follow_tracks();
}

void Sifter::review_tracks() {
  std::vector<Number> gone;
  for (const Track& track : key_->tracks->busy()) {
    const PoolWatch* pool = triggers_->pool(track.pool);
    if (!pool) {
      gone.push_back(track.pool);
      continue;
    }
    const auto number = static_cast<uint32_t>(pool - triggers_->pools().data());
    if (track.is_open()) marks_[number].is_open = stamp_;
    const auto has_row = [&](const Watch& watch) {
      return find_any(watch.awaited, fresh_.begin) < fresh_.end;
    };
    const bool has_news = track.is_open() && fresh_.size() > 0 &&
                          (pool->awaits_any_row || (!news_.lists_awaited() &&
                                                    std::ranges::any_of(pool->editions, has_row)));
    if (has_news || track.alarm <= occasion_->watermark || track.wakes_at <= fresh_.end)
      call(number);
  }
  for (const Number pool : gone) journal.put(*key_->tracks, {.state = nullptr, .pool = pool});
}

void Sifter::pursue_by(std::span<const News::Hit> hits) {
  const Sleepers& sleepers = key_->tracks->sleepers;
  for (const News::Hit& hit : hits) {  // The cache misses overlap.
    const Triggers::Concern& concern = triggers_->of(hit.filter);
    for (const Triggers::Awaiting& each : concern.awaiting) sleepers.prefetch(each.edition);
    for (const Watch* watch : concern.opened) sleepers.prefetch(watch->edition);
  }
  for (const News::Hit& hit : hits) {
    for (const auto [watch, edition, pool] : triggers_->of(hit.filter).awaiting) {
      if (marks_[pool].is_open == stamp_) call(pool);
      if (const std::optional<size_t> at = sleepers.find(edition)) pursue(*watch, *at);
    }
  }
}

void Sifter::pursue_all() {
  const Sleepers& sleepers = key_->tracks->sleepers;
  for (size_t at = 0; fresh_.size() > 0 && at < sleepers.places(); ++at) {
    const Watch* watch = sleepers.is_live(at) ? triggers_->watch(sleepers[at].edition) : nullptr;
    if (watch) pursue(*watch, at);
  }
}

void Sifter::pursue(const Watch& watch, size_t at) {
  Sleepers& sleepers = key_->tracks->sleepers;
  Sleeper sleeper = sleepers[at];
  const Fate fate = follow(watch, sleeper, fresh_.begin, fresh_.begin);
  if (fate == Fate::Wakes) return call(watch.pool);
  if (fate == Fate::Closes) return journal.put(sleepers, at, sleepers.vacated(at));
  if (sleeper.stage != sleepers[at].stage) journal.put(sleepers, at, sleepers.packed(sleeper));
}

// Windows open at `first` and at `last`, and perhaps between them.
void Sifter::open(const Watch& watch, Row first, Row last) {
  const Mark& mark = marks_[watch.pool];
  if (mark.is_called == stamp_ || (watch.is_superseded && !occasion_->is_rehearsal)) return;
  Sleeper sleeper{watch.edition, 0, first, last};
  const Fate fate = watch.sleeps && mark.is_open != stamp_
                        ? follow(watch, sleeper, first, first + watch.first_row_is_bound)
                        : Fate::Wakes;
  if (fate == Fate::Wakes) call(watch.pool);
  if (fate != Fate::Sleeps) return;
  if (!key_->tracks) key_->tracks = std::make_unique<Tracks>();
  Sleepers& sleepers = key_->tracks->sleepers;
  const std::optional<size_t> at = sleepers.find(watch.edition);
  if (const Sleeper old = at ? sleepers[*at] : sleeper;
      at && !ends_before(watch, old.last, first)) {
    sleeper = {watch.edition, std::max(old.stage, sleeper.stage), std::min(old.first, first),
               std::max(old.last, last)};
  }
  const bool needs_alarm = sleepers.alarm() == kEndOfTime && watch.lifespan.is_timed();
  const bool fits = at || (sleepers.has_room() && !needs_alarm);
  if (fits && sleeper.first >= sleepers.frontier()) {
    return journal.put(sleepers, sleepers.place_of(watch.edition), sleepers.packed(sleeper));
  }
  if (at) journal.put(sleepers, *at, sleepers.vacated(*at));
  sweep(&sleeper);
}

// Takes it through the new rows. It closes only if a row that it awaited shows it to be over.
Sifter::Fate Sifter::follow(const Watch& watch, Sleeper& sleeper, Row from, Row stages_from) const {
  Row row = stages_from - 1;
  for (; sleeper.stage < watch.stages.size(); ++sleeper.stage) {
    row = find_any({&watch.stages[sleeper.stage], 1}, row + 1);
    if (row == fresh_.end) break;
  }
  row = std::min(std::max(row, from), find_waker(watch, from));
  if (row == fresh_.end) return Fate::Sleeps;
  return row > sleeper.last && ends_before(watch, sleeper.last, row) ? Fate::Closes : Fate::Wakes;
}

Row Sifter::find_any(std::span<const FilterId> filters, Row from) const {
  Extent rows{from + shift_, fresh_.end + shift_};
  for (const FilterId filter : filters) {
    if (hit_at_[filter] == stamp_ || !news_.lists_awaited()) rows.end = news_.find(filter, rows);
  }
  return rows.end - shift_;
}

Row Sifter::find_waker(const Watch& watch, Row from) const {
  Row row = find_any(watch.wakers, from);
  if (!news_.has_doubts()) return row;
  for (const std::vector<FilterId>* filters : {&watch.openers, &watch.awaited}) {
    for (const FilterId& filter : *filters) {
      if (news_.is_in_doubt(filter)) row = std::min(row, find_any({&filter, 1}, from));
    }
  }
  return row;
}

// The pool's sleepers go with the call.
void Sifter::call(uint32_t pool) {
  if (std::exchange(marks_[pool].is_called, stamp_) == stamp_) return;
  const PoolWatch& called = triggers_->pools()[pool];
  Row from = fresh_.begin;
  for (const Watch& watch : called.editions) {
    const auto at = key_->tracks ? key_->tracks->sleepers.find(watch.edition) : std::nullopt;
    if (!at) continue;
    Sleepers& sleepers = key_->tracks->sleepers;
    from = std::min(from, sleepers[*at].first);
    journal.put(sleepers, *at, sleepers.vacated(*at));
  }
  calls_->push_back({key_, from, {.state = nullptr, .pool = called.number}});
}

}  // namespace spectre
