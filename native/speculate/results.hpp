// What a version has found, window by window, and what each finding rests on.
#pragma once

#include "window/window_queue.hpp"

namespace spectre {

struct Results {
  struct Entry {
    RuleWindow id;
    Carry before, after;  // Its rule's.
    int64_t groups_created = 0, groups_completed = 0, steps = 0;
    bool leans = false;  // On failures remembered from the entries before it.
    bool undecided = false;
    bool raised = false;
    size_t matches_end = 0, trace_end = 0;
  };

  // From this match on, up to the next turn, the matches are those of one rule.
  struct Turn {
    int rule;
    size_t first_match;
  };

  std::vector<Entry> entries;
  std::vector<Turn> turns;
  std::vector<Dependence> traces;
  MatchList matches;

  size_t first_match(size_t entry) const { return entry == 0 ? 0 : entries[entry - 1].matches_end; }

  std::span<const Span> spans_of(size_t entry) const {
    return matches.spans(first_match(entry), entries[entry].matches_end);
  }

  // Those of a window that has no entry yet.
  std::span<const Span> open_spans() const {
    return matches.spans(first_match(entries.size()), matches.size());
  }

  std::span<const Dependence> trace_of(size_t entry) const {
    return {traces.data() + (entry == 0 ? 0 : entries[entry - 1].trace_end),
            traces.data() + entries[entry].trace_end};
  }

  // Call before a window's matches are added.
  void turn_to(int rule) {
    if (turns.empty() || turns.back().rule != rule) turns.push_back({rule, matches.size()});
  }

  // `visit(rule, begin, end)`, for all matches.
  template <class Visit>
  void for_each_turn(Visit visit) const {
    for (size_t i = 0; i < turns.size(); ++i) {
      visit(turns[i].rule, turns[i].first_match,
            i + 1 < turns.size() ? turns[i + 1].first_match : matches.size());
    }
  }

  // Its matches are in the list already.
  void add(Entry entry, std::span<const Dependence> trace) {
    traces.insert(traces.end(), trace.begin(), trace.end());
    entry.matches_end = matches.size();
    entry.trace_end = traces.size();
    entries.push_back(entry);
  }

  void clear() {
    entries.clear();
    turns.clear();
    traces.clear();
    matches.truncate(0);
  }

  size_t bytes() const {
    return entries.size() * sizeof(Entry) + traces.size() * sizeof(Dependence) + matches.bytes();
  }
};

}  // namespace spectre
