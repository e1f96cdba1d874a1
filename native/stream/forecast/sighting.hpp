// What forecasts go by. spectre/stream/forecast/sightings.py mirrors these layouts.
#pragma once

#include <cstdint>

namespace spectre {

// The arrival of a window's first row, and its ordinal in the lowest byte.
using WindowName = int64_t;

// Under a rule set, a window that closes asleep may be sampled by this share of its length too
// late. So the outcomes of all windows wait as long.
inline constexpr double kSlackOfRules = 0.5;

// One open window, at one moment.
struct Sighting {
  WindowName window;
  int64_t start;     // Of its partial match, in rows from its first.
  int64_t moment;    // The arrival of the partition's latest row.
  double closing;    // The time from which its outcome may count, or infinity.
  float left;        // The share of its time or its rows; -1 if it has no length.
  float idle;        // Since its last bound row: a share of its length, or else rows.
  int32_t variable;  // The last that it has bound.
  int32_t needed;    // The fewest rows that it lacks; -1 if it has a match, which may not stand.
  float rivals;  // Earlier open windows that could change it, each by how much of its rest it has.
  int32_t shares_rows;  // With one of those.
};

struct MatchOfWindow {
  WindowName window;
  int64_t start;
};

}  // namespace spectre
