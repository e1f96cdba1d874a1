// Groups a large input whose keys are too many for the cache, a bucket of keys at a time.
//
// Keys are staged by their hashes, as columns/placement.hpp describes. Each bucket is then numbered
// and placed by one worker, with a table that fits its cache. Partitions come bucket by bucket,
// which depends on the input alone, and not on the workers.
#pragma once

#include "input/order/keys.hpp"

namespace spectre {

// Whether neighbouring rows have so many keys that buckets pay.
bool are_keys_scattered(const KeyReader& keys);

// Sets the table's rows, bounds, order and placement. With `kept`, the other rows are left out.
void group_in_buckets(Table& table, const KeyReader& keys, const Mask* kept, Team& team);

}  // namespace spectre
