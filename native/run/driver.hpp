// Finds the matches of a prepared table, by the chosen strategy.
#pragma once

#include "run/adaptive.hpp"

namespace spectre {

enum class Strategy { Auto, Sequential, Speculative };

// All that the windows before some row hand on to those from it on.
struct Seam {
  std::vector<Row> consumed;  // At or after that row.
  Carry carry;
  Row covered_until = 0;  // The rows before this one lie inside a match.
};

struct Findings {
  std::deque<MatchList> pieces;  // In the order of the output.
  Seam exit;
  bool is_blocked = false;  // An undecided window held back later ones.
  Stats stats;
  Decision decision;
};

// Evaluates the windows whose first rows are in `owned`. Unless that is the whole table and `entry`
// is empty, the table must be one partition.
Findings find_matches(const Prepared& prepared, Extent owned, const Seam& entry, Strategy strategy,
                      const SpeculationSettings& settings, Team& team);

// The same for the rules of a share group, with an entry and findings for each. Their tables have
// the same rows, and unless there is only one, all their plans say that they consume.
std::vector<Findings> find_matches(std::span<const Prepared* const> group, Extent owned,
                                   std::span<const Seam> entries, Strategy strategy,
                                   const SpeculationSettings& settings, Team& team);

}  // namespace spectre
