#include "run/rules/run_rules.hpp"

#include <numeric>

namespace spectre {
namespace {

// A candidate that is projected costs about as much as this many rows of a gate.
constexpr int64_t kRowsPerCandidate = 16;

int64_t likely_cost(const Arrangement& arrangement, const RuleGroup& group) {
  const RuleInput& input = arrangement.input;
  int64_t cost = 1;
  for (const int rule : group) {
    for (const int filter : input.rules[rule].filters)
      cost += std::min(input.table.rows, kRowsPerCandidate * input.candidates(filter));
  }
  return cost;
}

std::vector<RuleOutput> run_group(Arrangement& arrangement, const RuleGroup& group, bool projects,
                                  Strategy strategy, const SpeculationSettings& settings,
                                  Team& team) {
  const Stopwatch clock;
  const PreparedGroup prepared(arrangement, group, projects, team);
  const int64_t rows = prepared.members()[0]->table.rows;
  const std::vector<Findings> found = find_matches(
      prepared.members(), {0, rows}, std::vector<Seam>(group.size()), strategy, settings, team);
  std::vector<RuleOutput> outputs;
  for (size_t i = 0; i < group.size(); ++i) {
    const Prepared& rule = *prepared.members()[i];
    outputs.push_back({compute_measures(rule, found[i].pieces, 0, team), found[i].stats,
                       found[i].decision, rows});
    if (rule.plan.window.opens == WindowPlan::Opens::Row)
      outputs.back().stats.windows = arrangement.input.table.rows;
  }
  for (RuleOutput& output : outputs) output.seconds = clock.seconds();
  return outputs;
}

GroupOutput try_group(Arrangement& arrangement, const RuleGroup& group, Strategy strategy,
                      const SpeculationSettings& settings, Team& team) {
  for (bool projects = suits_projection(arrangement, group);; projects = false) {
    try {
      return {run_group(arrangement, group, projects, strategy, settings, team), nullptr};
    } catch (const DataError&) {
      return {{}, std::current_exception()};
    } catch (const LimitError&) {
      // A search is allowed steps for each row that it passes, also for those of no use to it.
      if (!projects) return {{}, std::current_exception()};
    }
  }
}

}  // namespace

std::vector<GroupOutput> run_rules(Arrangement& arrangement, std::span<const RuleGroup> groups,
                                   Strategy strategy, const SpeculationSettings& settings,
                                   Team& team) {
  std::vector<int64_t> costs;
  for (const RuleGroup& group : groups) costs.push_back(likely_cost(arrangement, group));
  const int64_t total = std::reduce(costs.begin(), costs.end());
  const bool shares_out = strategy == Strategy::Auto && team.size() > 1;
  std::vector<size_t> large, small;
  for (size_t i = 0; i < groups.size(); ++i)
    (shares_out && costs[i] <= total / (2 * team.size()) ? small : large).push_back(i);

  std::vector<GroupOutput> outputs(groups.size());
  // The groups before one that fails still run, so the error is the same whatever the workers.
  std::atomic<size_t> failed = groups.size();
  const auto run = [&](size_t i, Team& workers) {
    if (i > failed) return;
    outputs[i] = try_group(arrangement, groups[i], strategy, settings, workers);
    if (outputs[i].error) failed = i;
  };
  team.for_each(small.size(), [&](size_t i, int) {
    Team alone(1, team.interrupt());
    run(small[i], alone);
    for (RuleOutput& rule : outputs[small[i]].rules)
      rule.decision = {"parallel", 1, "each worker took whole rules"};
  });
  for (const size_t i : large) {
    team.interrupt().check();
    run(i, team);
  }
  return outputs;
}

}  // namespace spectre
