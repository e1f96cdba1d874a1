// The options that the pattern offers after each bound row, worked out on demand and kept.
//
// A state is a Bind step with the counters of the loops and permutations around it. The rows that
// the step itself has bound are counted by the search, so `A{100000}` is one state. Finding the
// options walks the steps that bind nothing, in order of preference, and visits none twice.
#pragma once

#include <array>
#include <deque>
#include <memory>

#include "match/pattern/code.hpp"
#include "support/interner.hpp"

namespace spectre {

using Guards = std::vector<VariableId>;

// A point between two steps.
struct Position {
  int step = 0;
  std::vector<int64_t> counters;
  Guards guards;
};

struct State;
struct Menu;

// Where a PERMUTE was entered whose order may have to be settled afterwards.
struct PermuteEntry {
  Position position;
  bool at_start, at_end;
  int elements;
};

struct Option {
  State* state;
  bool repeats = false;  // One more row for the step that bound the last one.
  Guards guards;
  const PermuteEntry* entry = nullptr;
  std::shared_ptr<const Menu> enumeration;  // For EACH: this option alone.
};

struct Menu {
  std::vector<Guards> early_accepts;  // Preferred to every variable.
  std::vector<Option> options;
  std::vector<Guards> late_accepts;
  Guards guards;  // Of all the options.
  bool depends_on_end = false;
};

struct State {
  const Step* step;
  uint32_t id;
  Position after;
  // By whether the step may repeat, and whether the last row ends the partition.
  std::array<std::unique_ptr<Menu>, 4> menus;
  int64_t fewest_after = -1;
};

class Automaton {
 public:
  Automaton(const Code& code, bool has_having, size_t memory_limit, Interrupt& interrupt)
      : code_(code), has_having_(has_having), memory_limit_(memory_limit), interrupt_(interrupt) {}

  const Menu& first_menu(bool at_start, bool at_end);

  // After `state` has bound at least its minimum.
  const Menu& menu(State& state, bool may_repeat, bool at_end) {
    std::unique_ptr<Menu>& slot = state.menus[may_repeat * 2 + at_end];
    if (!slot) slot = explore(state.after, may_repeat ? &state : nullptr, false, at_end, {});
    return *slot;
  }

  // The options from `entry` on, if the permutation begins with `order`.
  const Menu& ordered_menu(const PermuteEntry& entry, const std::vector<int64_t>& order);

  // The fewest rows that a match needs after the state's own step.
  int64_t fewest_after(State& state) const;

  size_t states() const { return states_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  class Explorer;

  std::unique_ptr<Menu> explore(const Position& from, State* repeating, bool at_start, bool at_end,
                                const std::vector<int64_t>& order);
  State* state_at(const Position& position);
  void spend(size_t bytes);

  const Code& code_;
  bool has_having_;  // Then every accept is guarded, and the options after it count.
  size_t memory_limit_;
  Interrupt& interrupt_;
  size_t bytes_ = 0;
  Interner<std::vector<int64_t>> state_ids_;
  std::deque<State> states_;
  std::deque<PermuteEntry> entries_;
  Interner<std::vector<int64_t>> orders_;
  std::array<std::unique_ptr<Menu>, 4> first_menus_;
  Interner<std::vector<int64_t>> ordered_menu_ids_;
  std::vector<std::unique_ptr<Menu>> ordered_menus_;
};

}  // namespace spectre
