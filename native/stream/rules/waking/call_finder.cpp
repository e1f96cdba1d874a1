#include "stream/rules/waking/call_finder.hpp"

namespace spectre {

void CallFinder::find_calls(std::span<Key* const> keys, const TouchedKeys& touched,
                            const Triggers& triggers, const CallContext& context,
                            std::vector<Call>& calls) {
  triggers_ = &triggers;
  context_ = &context;
  calls_ = &calls;
  marks_.resize(triggers.pools().size());
  hit_at_.resize(triggers.index().filters().size());
  const std::vector<SortKey>& order = context.keying.plan.order_by;
  const Cells* clock = order.empty() ? nullptr : &context.store[order[0].column];
  const bool is_plain = clock && clock->kind() == Kind::Int && !clock->may_have_nulls();
  plain_times_ = is_plain ? clock->as<int64_t>() : nullptr;
  new_rows_.read(keys, touched, triggers, context.store, context.interrupt);
  for (size_t number = 0; number < keys.size(); ++number)
    find_calls(*keys[number], new_rows_.of(number));
}

// Older windows come first: one that closes among the new rows must have seen those before.
void CallFinder::find_calls(Key& key, const NewRows::Share& share) {
  key_ = &key;
  fresh_ = {key.progress.rows - share.rows.size(), key.progress.rows};
  shift_ = share.rows.begin - fresh_.begin;
  ++stamp_;
  for (const NewRows::Hit& hit : share.hits) hit_at_[hit.filter] = stamp_;
  if (picker.is_on()) picker.pick(key, fresh_.begin, share.hits);
  if (key.tracks) {
    review_tracks();
    new_rows_.lists_awaited() ? pursue_by(share.hits) : pursue_all();
  }
  for (const NewRows::Hit& hit : share.hits) {
    for (const Trigger* trigger : triggers_->of(hit.filter).opened) {
      open(*trigger, hit.first - shift_, hit.last - shift_);
    }
  }
  for (const Trigger* trigger : triggers_->opened_by_any_row()) {
    if (fresh_.size() > 0) open(*trigger, fresh_.begin, fresh_.end - 1);
  }
  sweep_if_due();
  key.follow_tracks();
}

void CallFinder::review_tracks() {
  std::vector<Number> gone;
  for (const Track& track : key_->tracks->busy()) {
    const PoolTrigger* pool = triggers_->pool(track.pool);
    if (!pool) {
      gone.push_back(track.pool);
      continue;
    }
    const auto number = static_cast<uint32_t>(pool - triggers_->pools().data());
    if (track.is_open()) marks_[number].is_open = stamp_;
    const auto has_row = [&](const Trigger& trigger) {
      return find_any(trigger.awaited, fresh_.begin) < fresh_.end;
    };
    const bool has_new_rows =
        track.is_open() && fresh_.size() > 0 &&
        (pool->awaits_any_row ||
         (!new_rows_.lists_awaited() && std::ranges::any_of(pool->editions, has_row)));
    if (has_new_rows || track.alarm <= context_->watermark || track.wakes_at <= fresh_.end)
      call(number);
  }
  for (const Number pool : gone) journal.put(*key_->tracks, {.state = nullptr, .pool = pool});
}

void CallFinder::pursue_by(std::span<const NewRows::Hit> hits) {
  const Sleepers& sleepers = key_->tracks->sleepers;
  for (const NewRows::Hit& hit : hits) {  // The cache misses overlap.
    const Triggers::Concern& concern = triggers_->of(hit.filter);
    for (const Triggers::Awaiting& each : concern.awaiting) sleepers.prefetch(each.edition);
    for (const Trigger* trigger : concern.opened) sleepers.prefetch(trigger->edition);
  }
  for (const NewRows::Hit& hit : hits) {
    for (const auto [trigger, edition, pool] : triggers_->of(hit.filter).awaiting) {
      if (marks_[pool].is_open == stamp_) call(pool);
      if (const std::optional<size_t> at = sleepers.find(edition)) pursue(*trigger, *at);
    }
  }
}

void CallFinder::pursue_all() {
  const Sleepers& sleepers = key_->tracks->sleepers;
  for (size_t at = 0; fresh_.size() > 0 && at < sleepers.places(); ++at) {
    const Trigger* trigger =
        sleepers.is_live(at) ? triggers_->trigger(sleepers[at].edition) : nullptr;
    if (trigger) pursue(*trigger, at);
  }
}

void CallFinder::pursue(const Trigger& trigger, size_t at) {
  Sleepers& sleepers = key_->tracks->sleepers;
  Sleeper sleeper = sleepers[at];
  const Fate fate = follow(trigger, sleeper, fresh_.begin, fresh_.begin);
  if (fate == Fate::Wakes) return call(trigger.pool);
  if (fate == Fate::Closes) return journal.put(sleepers, at, sleepers.vacated(at));
  if (sleeper.stage != sleepers[at].stage) journal.put(sleepers, at, sleepers.packed(sleeper));
}

// Windows open at `first` and at `last`, and perhaps between them.
void CallFinder::open(const Trigger& trigger, Row first, Row last) {
  const Mark& mark = marks_[trigger.pool];
  if (mark.is_called == stamp_ || (trigger.is_superseded && !context_->is_rehearsal)) return;
  Sleeper sleeper{trigger.edition, 0, first, last};
  const Fate fate = trigger.sleeps && mark.is_open != stamp_
                        ? follow(trigger, sleeper, first, first + trigger.first_row_is_bound)
                        : Fate::Wakes;
  if (fate == Fate::Wakes) call(trigger.pool);
  if (fate != Fate::Sleeps) return;
  if (!key_->tracks) key_->tracks = std::make_unique<Tracks>();
  Sleepers& sleepers = key_->tracks->sleepers;
  const std::optional<size_t> at = sleepers.find(trigger.edition);
  if (const Sleeper old = at ? sleepers[*at] : sleeper;
      at && !ends_before(trigger, old.last, first)) {
    sleeper = {trigger.edition, std::max(old.stage, sleeper.stage), std::min(old.first, first),
               std::max(old.last, last)};
  }
  const bool needs_alarm = trigger.lifespan.is_timed() &&
                           (sleepers.alarm() == kEndOfTime ||
                            (picker.is_on() && overdue_at(trigger, last) < sleepers.alarm()));
  const bool fits = (at || sleepers.has_room()) && !needs_alarm;
  if (fits && sleeper.first >= sleepers.frontier()) {
    return journal.put(sleepers, sleepers.place_of(trigger.edition), sleepers.packed(sleeper));
  }
  if (at) journal.put(sleepers, *at, sleepers.vacated(*at));
  sweep(&sleeper);
}

// Takes it through the new rows. It closes only if a row that it awaited shows it to be over.
CallFinder::Fate CallFinder::follow(const Trigger& trigger, Sleeper& sleeper, Row from,
                                    Row stages_from) const {
  Row row = stages_from - 1;
  for (; sleeper.stage < trigger.stages.size(); ++sleeper.stage) {
    row = find_any({&trigger.stages[sleeper.stage], 1}, row + 1);
    if (row == fresh_.end) break;
  }
  row = std::min(std::max(row, from), find_waker(trigger, from));
  if (row == fresh_.end) return Fate::Sleeps;
  return row > sleeper.last && ends_before(trigger, sleeper.last, row) ? Fate::Closes : Fate::Wakes;
}

Row CallFinder::find_any(std::span<const FilterId> filters, Row from) const {
  Extent rows{from + shift_, fresh_.end + shift_};
  for (const FilterId filter : filters) {
    if (hit_at_[filter] == stamp_ || !new_rows_.lists_awaited())
      rows.end = new_rows_.find(filter, rows);
  }
  return rows.end - shift_;
}

Row CallFinder::find_waker(const Trigger& trigger, Row from) const {
  Row row = find_any(trigger.wakers, from);
  if (!new_rows_.has_doubts()) return row;
  for (const std::vector<FilterId>* filters : {&trigger.openers, &trigger.awaited}) {
    for (const FilterId& filter : *filters) {
      if (new_rows_.is_in_doubt(filter)) row = std::min(row, find_any({&filter, 1}, from));
    }
  }
  return row;
}

// The pool's sleepers go with the call.
void CallFinder::call(uint32_t pool) {
  if (std::exchange(marks_[pool].is_called, stamp_) == stamp_) return;
  const PoolTrigger& called = triggers_->pools()[pool];
  Row from = fresh_.begin;
  for (const Trigger& trigger : called.editions) {
    const auto at = key_->tracks ? key_->tracks->sleepers.find(trigger.edition) : std::nullopt;
    if (!at) continue;
    Sleepers& sleepers = key_->tracks->sleepers;
    from = std::min(from, sleepers[*at].first);
    journal.put(sleepers, *at, sleepers.vacated(*at));
  }
  calls_->push_back({key_, from, {.state = nullptr, .pool = called.number}});
}

}  // namespace spectre
