// A key's state under a rule set, as 64-bit integers. This layout is a promise for good.
//
//   state    a state as in stream/saved_keys.hpp, without windows, whose next row is the frontier;
//            the sleepers' alarm and next sweep; how many sleepers follow; how many tracks follow
//   sleeper  its edition; for how many stages it has rows; its first row and its last
//   track    its pool, alarm, `wakes_at`, frontier and `begin`; how many members follow, each as a
//            state with a quiet period and no consumed rows; how many consumed rows follow
//
// A time is two words, the low half first.
#pragma once

#include "stream/keys/words.hpp"

namespace spectre {

void save_with_tracks(const KeyState& state, Words& words);
// Its count of rows is among `rows`, and the key stores those from `kept` on.
KeyState read_with_tracks(WordReader& reader, Extent rows, Row kept);
Number read_number(WordReader& reader);

// The state of a query by itself, as that of a pool with one member.
KeyState as_track(KeyState state, Number pool);

}  // namespace spectre
