// Runs the rules of one arrangement, to their output.
//
// A worker takes one group after another: it prepares it, matches, computes the measures and frees
// all else. So memory goes by the workers, and not by the rules. A group that is a large share of
// the work gets all workers instead, for its keys or its versions.
#pragma once

#include "output/measures.hpp"
#include "run/driver.hpp"
#include "run/rules/prepared_group.hpp"

namespace spectre {

struct RuleOutput {
  std::vector<OutputBatch> batches;
  Stats stats;
  Decision decision;
  int64_t rows = 0;    // Those that it was run on.
  double seconds = 0;  // Its group's.
};

struct GroupOutput {
  std::vector<RuleOutput> rules;
  std::exception_ptr error;  // A DataError or a LimitError. Later groups may then be left out.
};

std::vector<GroupOutput> run_rules(Arrangement& arrangement, std::span<const RuleGroup> groups,
                                   Strategy strategy, const SpeculationSettings& settings,
                                   Team& team);

}  // namespace spectre
