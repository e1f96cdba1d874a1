// The keys' states as 64-bit integers, for snapshots. This layout is a promise for good.
//
//   key    the number of its first stored row; how many states follow; the states, oldest first.
//          The last is the present one, and any others are where repairs can start.
//   state  rows; the next window's first row and ordinal; matches; covered; the watermark, low half
//          first; how many open windows follow; for each its first row, ordinal and reported
//          matches; how many consumed rows follow; these rows; and only if the query's
//          SKIP FOR skips windows, the end of the quiet period, low half first.
//
// Under a rule set, a key begins with the number of its keying, and its states are those of
// rules/state/saved_tracks.hpp.
//
// The stored rows of the keys lie one after another, in the same order.
#pragma once

#include "stream/keying.hpp"
#include "stream/keys/words.hpp"

namespace spectre {

struct SavedKeys {
  Words words;
  // By key, where its words and its rows end, and a time that is not after its alarm.
  std::vector<int64_t> word_ends, row_ends;
  std::vector<double> alarms;
  // They tell keys apart for as long as the stream lives, and are no part of the layout.
  std::vector<char> names;
  std::vector<int64_t> name_ends;
};

enum class SavedScope {
  All,
  AllNamed,
  Changed,  // Since the keys were last saved with names. One that is gone has only its name.
};

struct SavedRows {
  std::vector<Row> resident;  // In the keying's store.
  Store dormant;              // These follow them.
  int64_t dormant_count;
};

// Appends to `saved`.
SavedRows save_keys(Number number, const Keying& keying, SavedScope scope, SavedKeys& saved);

// Returns the row after the last that the keys took. Throws std::invalid_argument at nonsense.
Row load_keys(std::span<const int64_t> words, const Store& source, Extent rows,
              const StreamPlan& plan, Keyings& keyings);

// The keys of a stream of one query, as a stream has them in which that query is a rule.
Words as_keys_of_rule(std::span<const int64_t> words, const StreamPlan& plan, Number keying,
                      Number pool);

}  // namespace spectre
