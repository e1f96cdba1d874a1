// Changes the tracks of keys so that a rollback can take it back. A key has one journal in a push.
#pragma once

#include <ranges>

#include "stream/rules/state/tracks.hpp"

namespace spectre {

class Journal {
 public:
  void put(Sleepers& sleepers, size_t at, Sleepers::Slot slot) {
    slots_.push_back({&sleepers, at, sleepers.exchange(at, slot)});
  }

  void replace(Sleepers& sleepers, Sleepers fresh) {
    slots_.push_back({&sleepers, kWhole, {}});
    tables_.push_back(std::exchange(sleepers, std::move(fresh)));
  }

  void put(Tracks& tracks, Track track) {
    tracks_.emplace_back(&tracks, tracks.exchange(std::move(track)));
  }

  void commit() {
    slots_.clear();
    tables_.clear();
    tracks_.clear();
  }

  void roll_back() {
    for (const auto& [sleepers, at, old] : slots_ | std::views::reverse) {
      if (at != kWhole) {
        sleepers->exchange(at, old);
        continue;
      }
      *sleepers = std::move(tables_.back());
      tables_.pop_back();
    }
    for (auto& [tracks, old] : tracks_ | std::views::reverse) tracks->exchange(std::move(old));
    commit();
  }

 private:
  static constexpr size_t kWhole = ~size_t{0};

  struct Change {
    Sleepers* sleepers;
    size_t at;
    Sleepers::Slot old;
  };

  std::vector<Change> slots_;
  std::vector<Sleepers> tables_;
  std::vector<std::pair<Tracks*, Track>> tracks_;
};

}  // namespace spectre
