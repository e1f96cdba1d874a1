// Rule sets on several workers, against each rule by itself and against one worker.
#include <doctest/doctest.h>

#include "examples.hpp"
#include "input/index/substring_finder.hpp"
#include "run/rules/run_rules.hpp"

namespace spectre {
namespace {

// By rule: the keys, and then the bytes of the measures.
using RuleResults = std::vector<std::vector<int64_t>>;

// A match's own row may be any of its partition.
std::vector<int64_t> flattened(const std::vector<OutputBatch>& batches, const Column& keys) {
  std::vector<int64_t> all;
  for (const OutputBatch& batch : batches) {
    for (const Row row : batch.rows) all.push_back(keys.at(row).integer);
  }
  for (const int column : {0, 1}) {
    for (const OutputBatch& batch : batches)
      std::ranges::copy(batch.columns[column].values, std::back_inserter(all));
  }
  return all;
}

// All are keyed. Those whose windows are measured on the time ignore other rows.
std::vector<Plan> rule_plans() {
  std::vector<Plan> all = examples::plans();
  for (const int64_t size : {200, 500, 900, 1500}) {
    examples::PlanBuilder builder;
    builder.pattern(2, 3).consuming(WindowPlan::Opens::Variable, size);
    builder.plan.window.measure = WindowPlan::Measure::Distance;
    all.push_back(size > 500 ? builder.looking_back(size > 1000).plan : builder.plan);
  }
  for (Plan& plan : all) plan.partition_by = {examples::kKey};
  return all;
}

struct RuleRun {
  Strategy strategy = Strategy::Sequential;
  int workers = 1;
  double sparse_share = -1;
  SpeculationSettings settings = {};

  RuleResults operator()(const std::vector<Plan>& plans, const std::vector<RuleGroup>& groups,
                         Table table) const {
    std::vector<RulePlan> listed;
    for (const Plan& plan : plans) listed.push_back({&plan, {0, 1, 2, 3}, plan.is_timed()});
    const IndexedRules rules(listed);
    const Column keys = table.columns[examples::kKey];
    Interrupt interrupt;
    Team team(workers, interrupt);
    RuleInput input(rules, std::move(table), {}, sparse_share, team);
    Arrangement arrangement(input, rules[0], team);
    RuleResults results;
    for (const GroupOutput& group : run_rules(arrangement, groups, strategy, settings, team)) {
      REQUIRE(!group.error);
      for (const RuleOutput& rule : group.rules) results.push_back(flattened(rule.batches, keys));
    }
    return results;
  }
};

TEST_CASE("workers that share filters, gates and columns give each rule its own result") {
  const std::vector<Plan> plans = rule_plans();
  const auto table = [] { return examples::random_table(6000, 5, 3); };
  RuleResults expected;
  std::vector<RuleGroup> groups;
  for (const Plan& plan : plans) {
    Interrupt interrupt;
    Team team(1, interrupt);
    const PreparedAlone alone(plan, table(), {}, team);
    const Findings found = find_matches(alone, {0, 6000}, {}, Strategy::Sequential, {}, team);
    REQUIRE(found.stats.matches > 10);
    expected.push_back(
        flattened(compute_measures(alone, found.pieces, 0, team), table().columns[examples::kKey]));
    groups.push_back({static_cast<int>(groups.size())});
  }
  for (const double share : {-1.0, 0.2, 1.0})
    CHECK(RuleRun{Strategy::Auto, 3, share}(plans, groups, table()) == expected);
}

TEST_CASE("a share group gives the sequential result, speculating and over its keys") {
  const std::vector<Plan> plans = rule_plans();
  const std::vector<RuleGroup> groups{{1, 2, 3, 4}, {5, 6, 7, 8}};
  std::mt19937 random(5);
  for (const int64_t keys : {1, 3}) {
    const auto table = [&] { return examples::random_table(4000, keys, keys); };
    const RuleResults expected = RuleRun()(plans, groups, table());
    REQUIRE(std::ranges::count(expected, size_t{0}, &std::vector<int64_t>::size) <= 2);
    for (int round = 0; round < 10; ++round) {
      RuleRun run{Strategy::Speculative, 2 + static_cast<int>(random() % 5), round % 2 * 1.0};
      run.settings.oversubscribe = true;
      run.settings.windows_per_version = round % 3;
      run.settings.rows_per_slice = random() % 3 * 40;
      run.settings.contrary_model = round % 5 == 1;
      CAPTURE(round);
      CHECK(run(plans, groups, table()) == expected);
    }
  }
  for (const int64_t keys : {1, 40}) {
    const auto table = [&] { return examples::random_table(140'000, keys, keys); };
    CHECK(RuleRun{Strategy::Auto, 3, 1}(plans, {groups[1]}, table()) ==
          RuleRun()(plans, {groups[1]}, table()));
  }
}

TEST_CASE("every substring is found wherever it ends") {
  std::mt19937 random(9);
  const auto word = [&](size_t length) {
    std::string text;
    while (text.size() < length) text += std::string_view("ab\0\xff", 4)[random() % 4];
    return text;
  };
  for (int round = 0; round < 100; ++round) {
    std::set<std::string> words;
    while (words.size() < 12) words.insert(word(1 + random() % 5));
    const std::vector<std::string_view> parts(words.begin(), words.end());
    const std::string text = word(40) + "c" + word(10);
    std::vector<int> found(parts.size()), expected;
    SubstringFinder(parts).find(text, [&](int number) { ++found[number]; });
    for (const std::string_view part : parts) {
      expected.push_back(0);
      for (size_t at = 0; (at = text.find(part, at)) != text.npos; ++at) ++expected.back();
    }
    CHECK(found == expected);
  }
}

}  // namespace
}  // namespace spectre
