// What a live stream knows of one partition key.
//
// A key's rows are counted from its first ever, so none of its progress changes when rows move.
#pragma once

#include <memory>
#include <string>

#include "stream/keys/agenda.hpp"
#include "stream/rules/state/tracks.hpp"

namespace spectre {

struct KeyState {
  Progress progress;
  std::vector<Row> consumed;      // By finished windows, from the frontier on.
  Time watermark = kStartOfTime;  // It holds whatever comes from this time on.
  std::shared_ptr<const Tracks> tracks = nullptr;
};

// Where a repair can start from.
struct History {
  std::vector<KeyState> states;   // Never empty.
  Time watermark = kStartOfTime;  // At which the key was last evaluated.
};

class Attempt;
struct DeleteAttempt {
  void operator()(Attempt* attempt) const;
};
using AttemptPointer = std::unique_ptr<Attempt, DeleteAttempt>;

// How an open window goes on. It is a cache.
struct Pursuit {
  enum class Claim : uint8_t { Unlisted, Loose, Firm };  // See stream/waiting/claims.hpp.

  AttemptPointer attempt;
  int32_t steps_repeated = 0;  // For want of one.
  Claim claim = Claim::Unlisted;
  bool leads_its_tie = false;  // No earlier window with its value is open.
};

// What a key holds, or several.
struct Weight {
  int64_t rows = 0;
  int64_t bytes = 0;  // Beside the rows.
  int64_t windows = 0;

  Weight operator-(Weight other) const {
    return {rows - other.rows, bytes - other.bytes, windows - other.windows};
  }
  Weight& operator+=(Weight other) {
    return *this = {rows + other.rows, bytes + other.bytes, windows + other.windows};
  }
};

struct Key {
  Row placed(Row row) const { return origin + row; }
  WindowId placed(WindowId id) const { return {origin + id.first, id.ordinal}; }
  WindowId counted(WindowId id) const { return {id.first - origin, id.ordinal}; }
  // As the matcher sees it. Only the rows from `kept` on exist.
  Extent partition() const { return {origin, origin + progress.rows}; }
  Extent stored_rows() const { return {origin + kept, origin + progress.rows}; }
  // The rows whose gates are missing, or looked ahead at rows that had not come.
  Extent ungated(int64_t lookahead) const {
    return {placed(std::max(progress.frontier(), gated - lookahead)), partition().end};
  }
  const GrowingIndex* index() const { return agenda ? &agenda->index : nullptr; }
  // Nothing waits for a row or a watermark, and no rule keeps a count.
  bool is_idle() const { return progress.open.empty() && (!tracks || tracks->empty()); }
  void follow_tracks() {
    progress.next = {std::min(progress.rows, tracks ? tracks->frontier() : kEndless), 0};
  }

  Progress progress;  // Under a rule set, only its rows and the frontier of all tracks.
  std::unique_ptr<Tracks> tracks;
  std::vector<Pursuit> pursuits;  // By the slots of the open windows, as far as it goes.
  int64_t attempt_bytes = 0;      // Of theirs.
  std::unique_ptr<Agenda> agenda;
  std::unique_ptr<History> history;

  // Its segment of the row space.
  Row origin = 0;  // Where its first row ever would be.
  Row limit = 0;
  Row kept = 0;        // The rows before this one are not needed any more.
  Row gated = 0;       // The rows from this one on have no gates yet.
  uint32_t moves = 0;  // How often its rows have moved, or been replaced.
  uint32_t bound = 0;  // The place of its end in the table's bounds; 0 without a segment.

  int32_t turn = -1;     // Its place among the keys that the current push has touched.
  int32_t change = -1;   // Its place among the keys that have changed since they were saved.
  int64_t incoming = 0;  // The rows that this push is about to add.
  int64_t serial = 0;
  Weight weight;                      // Its share of the stream's totals.
  std::string name;                   // Its encoded values.
  Row sighted = 0;                    // Forecasts may have sampled the windows before this row ...
  Time sampled_until = kStartOfTime;  // ... and have had their chance up to this watermark.
  Time alarm = kEndOfTime;            // The watermark at which it has work without a new row.
};

}  // namespace spectre
