// How far one query has come on one key.
#pragma once

#include "stream/keys/open_windows.hpp"
#include "stream/stream_plan.hpp"

namespace spectre {

// All that the language needs to go on. An open window can always be evaluated again from its first
// row, so nothing here depends on how the matcher works.
struct Progress {
  int64_t rows = 0;
  WindowId next;        // No window before it is yet to open.
  int64_t matches = 0;  // Of finished windows, if the query numbers them.
  Row covered = 0;      // For WITH UNMATCHED ROWS: the rows before it are accounted for.
  OpenWindows open;
  Time quiet_until = kStartOfTime;  // Under SKIP FOR: no window opens before this time.

  Row frontier() const { return open.empty() ? next.first : open.front().id.first; }
  Progress without_windows() const { return {rows, next, matches, covered, {}, quiet_until}; }
  bool operator==(const Progress&) const = default;
};

}  // namespace spectre
