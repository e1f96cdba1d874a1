// A run of rows of one step of the pattern, with the options that it offers for the next row.
#pragma once

#include "match/pattern/automaton.hpp"

namespace spectre {

// What came of working on a frame.
enum class Move { Made, Blocked, Exhausted, Accepted };

struct Frame {
  enum class Phase : uint8_t { Required, Extend, EarlyAccepts, Options, LateAccepts, KnownToFail };
  enum class Role : uint8_t { Entered, Repeated, Start, Enumeration, Ordered };

  State* state = nullptr;  // Only frames that entered or repeated a step have one.
  const Menu* menu = nullptr;
  const Option* taken = nullptr;
  int64_t count = 0;  // The rows that the step has bound.
  int64_t spare = 0;  // The last of them, each of which stands for a frame that was not pushed.
  Row first = 0;      // The row with which this frame began.
  Row last = 0;       // The last bound row.
  // The rows before it, and on it the options before `next`, have been examined.
  Row cursor = 0;
  uint32_t next = 0;
  uint32_t spent_at = 0;  // Where the stack keeps the flags of its options.
  Phase phase = Phase::Options;
  Role role = Role::Start;
  bool fruitful = false;  // An enumeration that has led to a match.
  bool settled = false;   // The order of the PERMUTE that `taken` entered is final.
};

}  // namespace spectre
