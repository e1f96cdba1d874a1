// Most windows lack some row that every match needs. This shows which, for far less than opening
// them costs.
//
// It takes a few of the variables that a match must bind, in their order: the *links*. From each
// row of the last link it goes back through the others, to the latest start that can end there, and
// keeps the starts up to that one which are near enough. It goes by the gates alone, so it may keep
// a useless start, but never drops one that has a match.
#pragma once

#include "columns/table.hpp"
#include "match/plan.hpp"
#include "threads/team.hpp"

namespace spectre {

// How far a match's last row can lie from its first: in integer times, or else in rows.
struct Reach {
  // The first of `rows` from which it reaches `end`, a later row of their partition.
  Row first_of(Extent rows, Row end) const;

  const Column* times = nullptr;
  uint64_t most = kAll;
};

struct HopefulStarts {
  const Mask* all;  // The starts that it chose from.
  Bitmap rows;
  VariableId last_link;
  Reach reach;
};

// Nothing where it would not pay. `gates` are by variable.
std::optional<HopefulStarts> find_hopeful_starts(const Pattern& pattern,
                                                 std::span<const Mask* const> gates,
                                                 const Mask* starts, const Table& table,
                                                 Reach reach, Team& team);

}  // namespace spectre
