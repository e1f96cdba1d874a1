// What the rules of a set have on one key. A rule without open windows or counts has nothing here.
#pragma once

#include <memory>

#include "stream/keys/progress.hpp"
#include "stream/rules/state/sleepers.hpp"

namespace spectre {

// How far a pool's matchers have come. It never changes, so histories and matchers can share it.
struct PoolState {
  Row begin = 0;  // The key's row at which the pool started. All others count from it.
  std::vector<Progress> members;  // The windows of a member's editions follow each other.
  std::vector<Row> consumed;

  int64_t bytes() const {
    int64_t total = sizeof(PoolState) + std::ssize(consumed) * sizeof(Row);
    for (const Progress& each : members) {
      total += sizeof(Progress) + each.open.size() * sizeof(OpenWindow);
    }
    return total;
  }
};

struct Track {
  Time alarm = kEndOfTime;                 // The watermark at which it has work.
  Row wakes_at = kEndless;                 // The count of the key's rows at which it has.
  Row frontier = kEndless;                 // The first row of its oldest undecided window.
  std::shared_ptr<const PoolState> state;  // Without one, there is no track.
  Number pool = 0;

  bool is_open() const { return frontier != kEndless; }
  bool is_busy() const { return is_open() || alarm != kEndOfTime; }
  int64_t bytes() const { return state ? sizeof(Track) + state->bytes() : 0; }
  int64_t windows() const {
    int64_t total = 0;
    if (!state) return total;
    for (const Progress& each : state->members) total += each.open.size();
    return total;
  }
};

class Tracks {
 public:
  bool empty() const { return sleepers.size() == 0 && busy_.empty() && idle_.empty(); }
  int64_t size() const { return sleepers.size() + std::ssize(busy_) + std::ssize(idle_); }
  int64_t bytes() const { return sizeof(Tracks) + sleepers.bytes() + bytes_; }
  // The sleeping windows of an edition count as one.
  int64_t windows() const { return sleepers.size() + windows_; }

  // By pool. Idle ones only keep counts, and cost a push nothing.
  std::span<const Track> busy() const { return busy_; }
  std::span<const Track> idle() const { return idle_; }

  const Track* find(Number pool) const {
    for (const std::vector<Track>* list : {&busy_, &idle_}) {
      const auto found = std::ranges::lower_bound(*list, pool, {}, &Track::pool);
      if (found != list->end() && found->pool == pool) return &*found;
    }
    return nullptr;
  }

  // Returns what the pool had before.
  Track exchange(Track track) {
    Track old{.state = nullptr, .pool = track.pool};
    std::vector<Track>* const target = !track.state ? nullptr : track.is_busy() ? &busy_ : &idle_;
    bytes_ += track.bytes();
    windows_ += track.windows();
    for (std::vector<Track>* list : {&busy_, &idle_}) {
      const auto place = std::ranges::lower_bound(*list, old.pool, {}, &Track::pool);
      const bool was_here = place != list->end() && place->pool == old.pool;
      if (was_here) old = std::move(*place);
      if (was_here && list == target) *place = std::move(track);
      if (was_here && list != target) list->erase(place);
      if (!was_here && list == target) list->insert(place, std::move(track));
    }
    bytes_ -= old.bytes();
    windows_ -= old.windows();
    return old;
  }

  Row frontier() const {
    Row first = sleepers.size() > 0 ? sleepers.frontier() : kEndless;
    for (const Track& track : busy_) first = std::min(first, track.frontier);
    return first;
  }

  Time alarm() const {
    Time first = sleepers.alarm();
    for (const Track& track : busy_) first = std::min(first, track.alarm);
    return first;
  }

  Sleepers sleepers;

 private:
  std::vector<Track> busy_, idle_;
  int64_t bytes_ = 0, windows_ = 0;
};

}  // namespace spectre
