// A live stream against the batch run, with workers, rollbacks, repairs and snapshots.
#include <doctest/doctest.h>

#include <numeric>

#include "examples.hpp"
#include "output/measures.hpp"
#include "stream/live_stream.hpp"

namespace spectre {
namespace {

using Events = std::array<std::vector<int64_t>, 4>;  // By examples::ColumnNumber; a price's bits.
using Matches = std::map<std::array<int64_t, 3>, int>;  // Key, sum and number, and how often.

constexpr int64_t kMostDelay = 200;

Events synthetic_events(int64_t rows, int64_t keys, std::mt19937_64& random) {
  Events events;
  for (Row row = 0; row < rows; ++row) {
    events[examples::kKey].push_back(random() % keys);
    events[examples::kTime].push_back(row);
    events[examples::kKind].push_back(random() % 10);
    events[examples::kPrice].push_back(std::bit_cast<int64_t>(random() % 100 * 1.0));
  }
  return events;
}

// No event moves by kMostDelay or more.
Events delayed(Events events, std::mt19937_64& random) {
  for (size_t row = 0; row + kMostDelay < events[0].size(); row += 5 * kMostDelay) {
    const size_t other = row + random() % kMostDelay;
    for (auto& column : events) std::swap(column[row], column[other]);
  }
  return events;
}

int64_t word_at(const ColumnBuilder& column, int64_t row) {
  int64_t word;
  std::memcpy(&word, &column.values[row * 8], 8);
  return word;
}

Matches in_one_run(const Plan& plan, const Events& events) {
  Interrupt interrupt;
  Team team(1, interrupt);
  Table table;
  table.rows = std::ssize(events[0]);
  for (const auto& values : events) {
    const Kind kind = &values == &events[examples::kPrice] ? Kind::Float : Kind::Int;
    table.columns.emplace_back(kind).append(
        {.layout = decoded_layout(kind), .size = table.rows, .values = values.data()}, nullptr);
  }
  const PreparedAlone prepared(plan, std::move(table), {}, team);
  const Findings found =
      find_matches(prepared, {0, prepared.table.rows}, {}, Strategy::Sequential, {}, team);
  Matches matches;
  for (const OutputBatch& batch : compute_measures(prepared, found.pieces, 0, team)) {
    for (int64_t i = 0; i < std::ssize(batch.rows); ++i) {
      ++matches[{events[examples::kKey][batch.rows[i]], word_at(batch.columns[0], i),
                 word_at(batch.columns[1], i)}];
    }
  }
  return matches;
}

// Some of the events, as Arrow's C interface gives a record batch.
class ArrowBatch {
 public:
  ArrowBatch(const Events& events, Extent rows) {
    for (size_t i = 0; i < events.size(); ++i) {
      buffers_[i] = {nullptr, events[i].data() + rows.begin};
      fields_[i].format = i == examples::kPrice ? "g" : "l";
      columns_[i].length = rows.size();
      columns_[i].n_buffers = 2;
      columns_[i].buffers = buffers_[i].data();
      field_pointers_[i] = &fields_[i];
      column_pointers_[i] = &columns_[i];
    }
    schema_.n_children = array_.n_children = std::ssize(events);
    schema_.children = field_pointers_.data();
    array_.children = column_pointers_.data();
    array_.length = rows.size();
  }

  Batches view() const { return {&schema_, {&array_}}; }

 private:
  std::array<std::array<const void*, 2>, 4> buffers_{};
  std::array<ArrowSchema, 4> fields_{};
  std::array<ArrowArray, 4> columns_{};
  std::array<ArrowSchema*, 4> field_pointers_{};
  std::array<ArrowArray*, 4> column_pointers_{};
  ArrowSchema schema_{};
  ArrowArray array_{};
};

// Does what spectre/stream does around the core.
class Feeder {
 public:
  Feeder(const Plan& plan, bool repairs, Strategy strategy)
      : plan_(plan), repairs_(repairs), strategy_(strategy) {
    settings_.oversubscribe = true;
    restart();
  }

  void push(const Events& events, Extent rows, bool rolls_back) {
    const LiveStream::Staged staged = stream_->stage(ArrowBatch(events, rows).view());
    REQUIRE(staged.refused.empty());
    const Time watermark = std::max(watermark_, staged.latest - (repairs_ ? 0 : kMostDelay));
    const std::vector<Piece> pieces = advance(watermark);
    if (rolls_back) return stream_->roll_back();
    count(pieces);
    watermark_ = watermark;
    arrived_ += rows.size();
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
    restart();
    stream_->load(ArrowBatch(held, {0, std::ssize(arrivals)}).view(), arrivals, saved.keys.words,
                  watermark_, horizon(watermark_), arrived_);
  }

  Matches close() {
    count(advance(kEndOfTime));
    std::erase_if(matches_, [](const auto& match) { return match.second == 0; });
    return matches_;
  }

  int most_workers = 0;
  int64_t versions = 0, retractions = 0;

 private:
  void restart() {
    StreamOptions options{{}, true, true, repairs_, false, 64, 2};
    for (int column = 0; column < 4; ++column) {
      options.stored.push_back(
          {column, column == examples::kPrice ? Kind::Float : Kind::Int, false});
    }
    const std::vector<ResultColumn> wanted{
        {.column = examples::kKey}, {.measure = 0}, {.measure = 1}};
    stream_.emplace(plan_, options, Accelerators{}, wanted);
  }

  Time horizon(Time watermark) const {
    return repairs_ && watermark != kStartOfTime ? watermark - kMostDelay : kStartOfTime;
  }

  std::vector<Piece> advance(Time watermark) {
    Team team(3, stream_->renew_interrupt(nullptr));
    const Time since = horizon(watermark == kEndOfTime ? watermark_ : watermark);
    return stream_->advance(watermark, since, {team, strategy_, settings_});
  }

  void count(const std::vector<Piece>& pieces) {
    for (const Piece& piece : pieces) {
      retractions += piece.retracts * piece.rows;
      for (int64_t row = 0; row < piece.rows; ++row) {
        matches_[{word_at(piece.columns[0], row), word_at(piece.columns[1], row),
                  word_at(piece.columns[2], row)}] += piece.retracts ? -1 : 1;
      }
    }
    stream_->commit();
    most_workers = std::max(most_workers, stream_->query().decision().workers);
    versions = std::max(versions, stream_->query().stats().versions_created);
  }

  const Plan& plan_;
  const bool repairs_;
  const Strategy strategy_;
  SpeculationSettings settings_;
  std::optional<LiveStream> stream_;
  Time watermark_ = kStartOfTime;
  int64_t arrived_ = 0;
  Matches matches_;
};

void check_equals_one_run(Feeder& feeder, const Plan& plan, int64_t rows, int64_t keys,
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

Plan keyed(Plan plan) {
  plan.partition_by = {examples::kKey};
  return plan;
}

Plan in_time(Plan plan) {
  plan.window.measure = WindowPlan::Measure::Distance;
  return plan;
}

TEST_CASE("a stream shares many keys among its workers") {
  const std::vector<Plan> plans = examples::plans();
  for (const auto& [plan, keys] :
       {std::pair(keyed(plans[0]), 3000), {keyed(plans[3]), 40}, {keyed(in_time(plans[4])), 20}}) {
    Feeder feeder(plan, false, Strategy::Auto);
    check_equals_one_run(feeder, plan, 90'000, keys, 60'000, keys);
    CHECK(feeder.most_workers == 3);
  }
}

TEST_CASE("a stream speculates on one key") {
  uint64_t seed = 0;
  for (const Plan& plan : examples::plans()) {
    Feeder feeder(plan, false, Strategy::Speculative);
    check_equals_one_run(feeder, plan, 8000, 1, 2000, ++seed);
    CHECK(feeder.versions > 0);
  }
}

TEST_CASE("a stream lets a window finish before an earlier one") {
  const std::vector<Plan> plans = examples::plans();
  for (auto [plan, keys] : {std::pair(plans[3], 1), {plans[4], 1}, {keyed(in_time(plans[4])), 5}}) {
    plan.measures[1] = plan.measures[0];  // A match number would make the windows wait.
    plan.measure_kinds[1] = plan.measure_kinds[0];
    plan.overtaking = Overtaking::ByRows;
    Feeder feeder(plan, false, Strategy::Auto);
    check_equals_one_run(feeder, plan, 12'000, keys, 300, keys);
  }
}

TEST_CASE("a stream repairs what late events change") {
  const std::vector<Plan> plans = examples::plans();
  for (const auto& [plan, keys] :
       {std::pair(plans[1], 1), {plans[2], 1}, {keyed(in_time(plans[3])), 3}}) {
    Feeder feeder(plan, true, Strategy::Auto);
    check_equals_one_run(feeder, plan, 12'000, keys, 150, keys);
    CHECK(feeder.retractions > 0);
  }
}

}  // namespace
}  // namespace spectre
