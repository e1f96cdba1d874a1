#include "stream/rules/usage.hpp"

namespace spectre {
namespace {

class Counter {
 public:
  Counter(const PoolSet& pool_set, const Store& store, int64_t row_bytes, UsageByEdition& usage)
      : pool_set_(pool_set), store_(store), row_bytes_(row_bytes), usage_(usage) {
    for (const Pool* pool : pool_set.pools()) {
      pool->for_each_term([&](const Term& term) {
        if (term.until) superseded_.push_back(&term);
      });
    }
  }

  void count(const Key& key) {
    if (key.history) note_history(key);
    if (!key.tracks) return;
    key.tracks->sleepers.for_each([&](const Sleeper& sleeper) {
      if (!pool_set_.triggers().trigger(sleeper.edition)) return;
      add(sleeper.edition, key.progress.rows - sleeper.first, sizeof(Sleepers::Slot));
    });
    for (const Track& track : key.tracks->busy()) count(key, track);
    for (const Track& track : key.tracks->idle()) count(key, track);
  }

 private:
  void add(Number edition, int64_t rows, int64_t bytes) {
    Usage& holding = usage_[edition];
    holding.keys += rows > 0;
    holding.bytes += rows * row_bytes_ + bytes;
  }

  void count(const Key& key, const Track& track) {
    const Pool* pool = pool_set_.find(track.pool);
    for (size_t member = 0; pool && member < pool->members.size(); ++member) {
      const Progress& progress = track.state->members.at(member);
      const Row begin = track.state->begin;
      const Extent undecided{begin + progress.frontier(), begin + progress.rows};
      const std::vector<Term>& terms = pool->members[member];
      add(terms.back().edition->number,
          undecided.size() > 0 ? key.progress.rows - undecided.begin : 0,
          track.bytes() / std::ssize(pool->members));
      for (const Term& term : std::span(terms).first(terms.size() - 1)) {
        const Extent owned = term.rows_in(pool_set_.plan(), store_, key);
        if (std::max(owned.begin, undecided.begin) < std::min(owned.end, undecided.end)) {
          usage_.try_emplace(term.edition->number);
        }
      }
    }
  }

  // A repair may run any window again from the oldest state on.
  void note_history(const Key& key) {
    const Row first = key.history->states[0].progress.frontier();
    std::erase_if(superseded_, [&](const Term* term) {
      if (term->until->row_in(pool_set_.plan(), store_, key) <= first) return false;
      usage_.try_emplace(term->edition->number);
      return true;
    });
  }

  const PoolSet& pool_set_;
  const Store& store_;
  const int64_t row_bytes_;
  UsageByEdition& usage_;
  std::vector<const Term*> superseded_;  // Those that no history is known to need.
};

}  // namespace

void add_usage(const PoolSet& pool_set, const KeySet& keys, int64_t row_bytes,
               UsageByEdition& usage) {
  Counter counter(pool_set, keys.store(), row_bytes, usage);
  keys.table().resident().for_each([&](const Key& key) { counter.count(key); });
}

void drop_orphans(const PoolSet& pool_set, Key& key) {
  if (!key.tracks) return;
  Tracks& tracks = *key.tracks;
  std::vector<Sleeper> kept;
  tracks.sleepers.for_each([&](const Sleeper& sleeper) {
    if (pool_set.triggers().trigger(sleeper.edition)) kept.push_back(sleeper);
  });
  if (std::ssize(kept) < tracks.sleepers.size()) {
    // The others may have closed long before the old alarm.
    tracks.sleepers = {kept, kept.empty() ? kEndOfTime : kStartOfTime, tracks.sleepers.sweep_at()};
  }
  std::vector<Number> gone;
  for (const std::span<const Track> list : {tracks.busy(), tracks.idle()}) {
    for (const Track& track : list) {
      if (!pool_set.find(track.pool)) gone.push_back(track.pool);
    }
  }
  for (const Number pool : gone) tracks.exchange({.state = nullptr, .pool = pool});
  key.follow_tracks();
}

}  // namespace spectre
