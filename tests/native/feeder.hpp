// Feeds events to a live stream, with workers, rollbacks, repairs and snapshots.
#pragma once

#include <doctest/doctest.h>

#include "events.hpp"

namespace spectre {

// Does what spectre/stream does around the core.
class Feeder {
 public:
  Feeder(bool repairs, Strategy strategy) : repairs_(repairs), strategy_(strategy) {
    settings_.oversubscribe = true;
  }
  virtual ~Feeder() = default;

  void push(const Events& events, Extent rows, bool rolls_back) {
    const LiveStream::Staged staged = stream_->stage(ArrowBatch(events, rows).view());
    REQUIRE(staged.refused.empty());
    const Time watermark = std::max(watermark_, staged.latest - (repairs_ ? 0 : kMostDelay));
    const std::vector<Piece> pieces = advance(watermark);
    if (rolls_back) return stream_->roll_back();
    count(pieces);
    watermark_ = watermark;
    arrived_ += rows.size();
    after_push();
  }

  void restore_from_snapshot() {
    std::vector<ResultColumn> wanted{{.column = ResultColumn::kArrival}};
    for (int column = 0; column < 4; ++column) wanted.push_back({.column = column});
    const LiveStream::Saved saved = stream_->save(wanted);
    Events held;
    std::vector<int64_t> arrivals;
    for (const Piece& piece : saved.rows) {
      for (int64_t row = 0; row < piece.rows; ++row) {
        arrivals.push_back(word_at(piece.columns[0], row));
        for (int i = 0; i < 4; ++i) held[i].push_back(word_at(piece.columns[i + 1], row));
      }
    }
    stream_ = &reopened();
    stream_->load(ArrowBatch(held, {0, std::ssize(arrivals)}).view(), arrivals, saved.keys.words,
                  watermark_, horizon(watermark_), arrived_);
  }

  Matches close() {
    count(advance(kEndOfTime));
    std::erase_if(matches_, [](const auto& match) { return match.second == 0; });
    return matches_;
  }

  int64_t retractions = 0;

 protected:
  inline static const std::vector<ResultColumn> kResultColumns{
      {.column = examples::kKey}, {.measure = 0}, {.measure = 1}};

  // A new one, which holds nothing.
  virtual LiveStream& reopened() = 0;
  virtual void after_push() = 0;
  virtual bool is_counted(const Piece&) const { return true; }

  StreamOptions options() const {
    StreamOptions chosen{{}, true, true, repairs_, false, 64, 2};
    for (int column = 0; column < 4; ++column) {
      chosen.stored.push_back(
          {column, column == examples::kPrice ? Kind::Float : Kind::Int, false});
    }
    return chosen;
  }

  Time horizon(Time watermark) const {
    return repairs_ && watermark != kStartOfTime ? watermark - kMostDelay : kStartOfTime;
  }

  LiveStream* stream_ = nullptr;
  Time watermark_ = kStartOfTime;
  int64_t arrived_ = 0;

 private:
  std::vector<Piece> advance(Time watermark) {
    Team team(3, stream_->renew_interrupt(nullptr));
    const Time since = horizon(watermark == kEndOfTime ? watermark_ : watermark);
    return stream_->advance(watermark, since, {team, strategy_, settings_});
  }

  void count(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      if (!is_counted(piece)) continue;
      retractions += piece.retracts * piece.rows;
      for (int64_t row = 0; row < piece.rows; ++row) {
        matches_[{word_at(piece.columns[0], row), word_at(piece.columns[1], row),
                  word_at(piece.columns[2], row)}] += piece.retracts ? -1 : 1;
      }
    }
    stream_->commit();
  }

  const bool repairs_;
  const Strategy strategy_;
  SpeculationSettings settings_;
  Matches matches_;
};

inline void check_equals_one_run(Feeder& feeder, const Plan& plan, int64_t rows, int64_t keys,
                                 int64_t most_pushed, uint64_t seed) {
  std::mt19937_64 random(seed);
  const Events ordered = synthetic_events(rows, keys, random), events = delayed(ordered, random);
  for (Row row = 0; row < rows;) {
    const int64_t size = 1 + random() % (random() % 3 == 0 ? 40 : most_pushed);
    const Extent pushed{row, std::min(rows, row + size)};
    if (random() % 4 == 0) feeder.push(events, pushed, true);
    feeder.push(events, pushed, false);
    if (random() % 4 == 0) feeder.restore_from_snapshot();
    row = pushed.end;
  }
  const Matches expected = in_one_run(plan, ordered);
  REQUIRE(expected.size() > 20);
  CHECK(feeder.close() == expected);
}

}  // namespace spectre
