// The keys' states as 64-bit integers, for snapshots. This layout is a promise for good.
//
//   key    the number of its first stored row; how many states follow; the states, oldest first.
//          The last is the present one, and any others are where repairs can start.
//   state  rows; the next window's first row and ordinal; matches; covered; the watermark, low half
//          first; how many open windows follow; for each its first row, ordinal and reported
//          matches; how many consumed rows follow; these rows; and only if the query's
//          SKIP FOR skips windows, the end of the quiet period, low half first.
//
// The stored rows of the keys lie one after another, in the same order.
#pragma once

#include "stream/key_set.hpp"

namespace spectre {

struct SavedKeys {
  std::vector<int64_t> words;
  // By key, where its words and its rows end, and a time that is not after its alarm.
  std::vector<int64_t> word_ends, row_ends;
  std::vector<double> alarms;
  std::vector<Row> rows;  // In the keys' store. Those of the dormant keys follow them.
};

SavedKeys save_keys(const KeySet& keys, const StreamPlan& plan);

// Returns the row after the last that the keys took. Throws std::invalid_argument at nonsense.
Row load_keys(std::span<const int64_t> words, const Store& source, Extent rows,
              const StreamPlan& plan, KeySet& keys);

}  // namespace spectre
