// Goes through all keys of a pool set: what each edition holds there, and what no rule needs.
#pragma once

#include "stream/key_set.hpp"
#include "stream/rules/pool_set.hpp"

namespace spectre {

struct Usage {
  int64_t keys = 0;   // With open windows.
  int64_t bytes = 0;  // Its state, and the rows that its windows hold, though others may too.
};

// By edition. One that is superseded and absent has no window left, and no repair needs it.
using UsageByEdition = std::map<Number, Usage>;

void add_usage(const PoolSet& pool_set, const KeySet& keys, int64_t row_bytes,
               UsageByEdition& usage);

// Takes from the key what belongs to pools and editions that are gone.
void drop_orphans(const PoolSet& pool_set, Key& key);

}  // namespace spectre
