// What every part of a search works with, and where the present attempt stands.
#pragma once

#include "match/bound/having.hpp"
#include "match/pattern/automaton.hpp"
#include "match/probe/probe.hpp"

namespace spectre {

// The rows before `end` may be looked at. If it is open, the window may hold more.
struct Horizon {
  Row end;
  bool open;
};

struct Workspace {
  Workspace(const Prepared& query, View& visible, Interrupt& interrupt, std::function<void()> audit)
      : prepared(query),
        contiguous(query.plan.contiguous),
        view(visible),
        meter(interrupt, std::move(audit)),
        automaton(query.code, query.having.has_value(), query.plan.search_memory, interrupt),
        match(query),
        probe(query, visible, match, meter),
        having(query) {}

  const Condition& condition(VariableId variable) const { return prepared.conditions[variable]; }
  Word next_word(VariableId variable, Word from, Word to) {
    return probe.gates().next_word(variable, from, to);
  }

  bool passes_having() { return having.holds(match, start); }

  const Prepared& prepared;
  const bool contiguous;
  View& view;
  Meter meter;
  Automaton automaton;
  PartialMatch match;
  Probe probe;
  Having having;

  Extent partition;
  Horizon horizon{};
  Row start = 0;
  Row furthest = 0;  // The last row that a frame has bound, in windows with this end.
  bool has_bound = false;
};

}  // namespace spectre
