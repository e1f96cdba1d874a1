// What a busy key keeps, so that a push costs neither all of its open windows nor all of its rows.
//
// It is a cache: without it, every window is evaluated at the next push. Windows are named by their
// first rows, and entries outlive them until a sweep. stream/waiting/ reads and writes it.
#pragma once

#include "match/probe/growing_index.hpp"
#include "stream/stream_plan.hpp"

namespace spectre {

struct Agenda {
  using Deadline = std::pair<Time, Row>;

  int64_t entries() const { return waiting.size() + claims.size() + std::ssize(deadlines); }
  int64_t bytes() const {
    return sizeof(Agenda) + waiting.bytes() + claims.bytes() + index.bytes() +
           deadlines.size() * sizeof(Deadline);
  }

  RowsByCode waiting;               // Windows, by what they wait for.
  RowsByCode claims;                // Windows, by the rows that they may yet use.
  std::vector<Deadline> deadlines;  // A heap, if windows do not close in the order of opening.
  GrowingIndex index;

  int64_t entries_after_sweep = 0;
  int64_t most_windows = 0;  // Since then.
};

// Keeps the lists of one RowsByCode apart. Should two codes meet, a window only wakes too soon or
// waits too long.
inline uint64_t list_code(int kind, int64_t subject, uint64_t value = 0) {
  return value + (static_cast<uint64_t>(subject) * 8 + kind + 1) * 0x9E3779B97F4A7C15;
}

}  // namespace spectre
