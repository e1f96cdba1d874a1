// Gathers what forecasts learn from: sightings of open windows at random moments, and their
// matches.
//
// Moments are spread evenly, over time or over rows, and are taken with a chance that does not
// depend on what happens in them. That chance falls until the work is a small share of the
// stream's.
#pragma once

#include <functional>

#include "stream/forecast/census.hpp"

namespace spectre {

struct Sightings {
  void truncate(size_t size, size_t columns) {
    all.resize(size);
    codes.resize(2 * size * columns);
  }

  std::vector<Sighting> all;
  // For each sighting and column, of the latest value: a code, and one that nearby numbers share.
  std::vector<uint64_t> codes;
};

class Sampler {
 public:
  // The nominal nanoseconds that it may spend beyond its share: at first, and after a change.
  static constexpr double kMostBalance = 2e8;

  struct Log {
    Sightings sightings;
    std::vector<MatchOfWindow> matches;
    double balance;
  };

  Sampler(std::vector<int> columns, double balance)
      : columns_(std::move(columns)), log_{{}, {}, balance}, committed_{0, 0, balance} {}

  // Before the key is evaluated on its rows from `first_new` on.
  void sample(Census& census, Key& key, Row first_new, const Store& store, Time watermark,
              const std::function<void()>& before_looking);
  void add_match(MatchOfWindow match) { log_.matches.push_back(match); }
  // All its open windows, as they stand. Appends their first rows to `firsts`.
  void survey(Census& census, const Key& key, const Store& store, Time watermark, Sightings& out,
              std::vector<Row>& firsts) const;

  void commit() { committed_ = {log_.sightings.all.size(), log_.matches.size(), log_.balance}; }
  void roll_back();

  // Between pushes.
  size_t logged() const { return log_.sightings.all.size() + log_.matches.size(); }
  Log take();
  void refill() { committed_.balance = log_.balance = kMostBalance; }

 private:
  void note(std::span<const Census::Seen> seen, const Store& store, Row latest,
            Sightings& out) const;

  const std::vector<int> columns_;
  Log log_;
  struct {
    size_t sightings, matches;
    double balance;
  } committed_;
};

}  // namespace spectre
