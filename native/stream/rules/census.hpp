// Goes through all keys of a roster: what each edition holds there, and what no rule needs any
// more.
#pragma once

#include "stream/key_set.hpp"
#include "stream/rules/roster.hpp"

namespace spectre {

struct Holding {
  int64_t keys = 0;   // With open windows.
  int64_t bytes = 0;  // Its state, and the rows that its windows hold, though others may too.
};

// By edition. One that is superseded and absent has no window left, and no repair needs it.
using Census = std::map<Number, Holding>;

void take_census(const Roster& roster, const KeySet& keys, int64_t row_bytes, Census& census);

// Takes from the key what belongs to pools and editions that are gone.
void drop_orphans(const Roster& roster, Key& key);

}  // namespace spectre
