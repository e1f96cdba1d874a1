// A key's windows that no matcher has looked at yet, because they lack rows that every match needs.
//
// Most windows close like that. All those of one edition take one slot of a small hash table.
#pragma once

#include <span>
#include <utility>

#include "stream/stream_plan.hpp"

namespace spectre {

// Names a keying, a pool or an edition for as long as its stream lives. It is never 0.
using Number = uint32_t;

struct Sleeper {
  Number edition;
  uint32_t stage;   // The first window has rows for so many of the edition's stages.
  Row first, last;  // No window opens outside these rows.
};

class Sleepers {
 public:
  struct Slot {
    Number edition = 0;
    uint32_t stage = kVacated;
    uint32_t first = 0, last = 0;  // From the frontier.

    bool is_live() const { return stage != kVacated; }
  };

  Sleepers() = default;
  Sleepers(std::span<const Sleeper> all, Time all_closed, Row next_sweep)
      : slots_(all.empty() ? 0 : all.size() * 3 / 2 + 1),
        alarm_(all_closed),
        sweep_at_(next_sweep) {
    for (const Sleeper& each : all) frontier_ = std::min(frontier_, each.first);
    for (const Sleeper& each : all) exchange(place_of(each.edition), packed(each));
  }

  int64_t size() const { return live_; }
  size_t places() const { return slots_.size(); }
  int64_t bytes() const { return std::ssize(slots_) * sizeof(Slot); }
  Row frontier() const { return frontier_; }
  // The watermark, and the count of the key's rows, at which a sweep is worth while.
  Time alarm() const { return alarm_; }
  Row sweep_at() const { return sweep_at_; }
  bool has_room() const { return (used_ + 1) * 8 <= slots_.size() * 7; }

  // That of the edition, or else the empty one where it belongs. There must be places.
  size_t place_of(Number edition) const {
    size_t at = home_of(edition);
    while (slots_[at].edition != edition && slots_[at].edition != 0) {
      if (++at == slots_.size()) at = 0;
    }
    return at;
  }
  void prefetch(Number edition) const { __builtin_prefetch(slots_.data() + home_of(edition)); }

  std::optional<size_t> find(Number edition) const {
    if (live_ == 0) return std::nullopt;
    const size_t at = place_of(edition);
    return is_live(at) ? std::optional(at) : std::nullopt;
  }

  bool is_live(size_t at) const { return slots_[at].is_live(); }
  Sleeper operator[](size_t at) const {
    const Slot& slot = slots_[at];
    return {slot.edition, slot.stage, frontier_ + slot.first, frontier_ + slot.last};
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t at = 0; at < places(); ++at) {
      if (is_live(at)) visit((*this)[at]);
    }
  }

  Slot packed(const Sleeper& each) const {
    return {each.edition, each.stage, static_cast<uint32_t>(each.first - frontier_),
            static_cast<uint32_t>(each.last - frontier_)};
  }
  // It keeps its place until a sweep, since others may have been placed behind it.
  Slot vacated(size_t at) const { return {slots_[at].edition}; }

  Slot exchange(size_t at, Slot slot) {
    const Slot old = std::exchange(slots_[at], slot);
    used_ += (slot.edition != 0) - (old.edition != 0);
    live_ += slot.is_live() - old.is_live();
    return old;
  }

 private:
  static constexpr uint32_t kVacated = ~uint32_t{0};

  size_t home_of(Number edition) const { return (edition * 0x9E3779B9u) * slots_.size() >> 32; }

  std::vector<Slot> slots_;
  uint32_t used_ = 0, live_ = 0;
  Time alarm_ = kEndOfTime;
  Row frontier_ = kEndless;
  Row sweep_at_ = kEndless;
};

}  // namespace spectre
