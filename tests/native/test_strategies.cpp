// Every strategy against one worker without accelerators, from the table to the measures.
#include <doctest/doctest.h>

#include "examples.hpp"
#include "output/measures.hpp"
#include "run/driver.hpp"
#include "speculate/scheduler.hpp"

namespace spectre {
namespace {

using examples::plans;
using examples::random_table;

struct Result {
  std::vector<Row> rows;
  std::array<std::vector<uint8_t>, 2> measures;

  bool operator==(const Result&) const = default;
};

Result run(const Plan& plan, const std::vector<Column>& columns, int workers, Strategy strategy,
           const SpeculationSettings& settings = {}, Accelerators accelerators = {},
           Latitude latitude = {}) {
  Interrupt interrupt;
  Team team(workers, interrupt);
  Table table;
  table.rows = columns[0].size();
  table.columns = columns;
  const PreparedAlone prepared(plan, std::move(table), accelerators, team, latitude);
  const Findings found =
      find_matches(prepared, {0, prepared.table.rows}, {}, strategy, settings, team);
  Result result;
  for (const OutputBatch& batch : compute_measures(prepared, found.pieces, 0, team)) {
    std::ranges::copy(batch.rows, std::back_inserter(result.rows));
    for (const int i : {0, 1})
      std::ranges::copy(batch.columns[i].values, std::back_inserter(result.measures[i]));
  }
  return result;
}

Result plainly(const Plan& plan, const std::vector<Column>& columns) {
  return run(plan, columns, 1, Strategy::Sequential, {}, {false, false, false, false, false});
}

TEST_CASE("speculation gives the sequential result, on threads and simulated") {
  std::mt19937 random(7);
  for (const Plan& plan : plans()) {
    const std::vector<Column> columns = random_table(4000, 1, random()).columns;
    const Result expected = plainly(plan, columns);
    REQUIRE(expected.rows.size() > 20);
    for (int round = 0; round < 12; ++round) {
      SpeculationSettings settings;
      settings.oversubscribe = true;
      settings.windows_per_version = round % 3;
      settings.rows_per_slice = random() % 3 * 40;
      settings.contrary_model = round % 5 == 1;
      settings.only_relay = round % 4 == 2;
      if (round % 4 == 3) settings.simulation = {.seed = random(), .stall_chance = 0.1};
      CAPTURE(round);
      CHECK(run(plan, columns, 2 + random() % 5, Strategy::Speculative, settings) == expected);
    }
  }
}

// Long enough for every step to be shared out, and for trials of speculation.
TEST_CASE("auto gives the sequential result, for one key, some and many") {
  std::vector<Plan> some = plans();
  for (const auto& [index, keys] : {std::pair(0, 50), {0, 12'000}, {1, 7}, {3, 1}, {0, 1}}) {
    Plan& plan = some[index];
    plan.partition_by = {examples::kKey};
    const std::vector<Column> columns = random_table(140'000, keys, keys).columns;
    const Result expected = plainly(plan, columns);
    REQUIRE(expected.rows.size() > 20);
    CHECK(run(plan, columns, 3, Strategy::Auto) == expected);
    const Result bucketed = run(plan, columns, 3, Strategy::Auto, {}, {}, {.bucketed_rows = 0});
    CHECK(bucketed == run(plan, columns, 1, Strategy::Auto, {}, {}, {.bucketed_rows = 0}));
    CHECK(bucketed.rows.size() == expected.rows.size());
  }
}

// A stream aborts at its first undecided window, and a trial's time may run out just after that.
TEST_CASE("a scheduler that was aborted stays done when it winds down") {
  const Plan plan = plans()[1];
  Interrupt interrupt;
  Team team(1, interrupt);
  const PreparedAlone prepared(plan, random_table(4000, 1, 1), {}, team);
  ConsumedSet consumed(prepared.table.rows);
  MatchList matches;
  Stats stats;
  PartitionState state{prepared, consumed, matches, stats, prepared.table.partition(0)};
  const SpeculationSettings settings;
  Scheduler scheduler({&state, 1}, settings, std::make_unique<FixedModel>(0.5), interrupt);
  scheduler.begin(state.partition);
  REQUIRE(scheduler.cycle(nullptr, 0).node != nullptr);
  scheduler.abort();
  scheduler.wind_down();
  CHECK(scheduler.is_done());
}

}  // namespace
}  // namespace spectre
