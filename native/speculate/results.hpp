// What a version has found, window by window, and what each finding rests on.
#pragma once

#include "window/window_matcher.hpp"

namespace spectre {

struct Results {
  struct Entry {
    WindowId id;
    Carry before, after;
    int64_t groups_created = 0, groups_completed = 0, steps = 0;
    bool leans = false;  // On failures remembered from the entries before it.
    bool undecided = false;
    bool raised = false;
    size_t matches_end = 0, trace_end = 0;
  };

  std::vector<Entry> entries;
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

  // Its matches are in the list already.
  void add(Entry entry, std::span<const Dependence> trace) {
    traces.insert(traces.end(), trace.begin(), trace.end());
    entry.matches_end = matches.size();
    entry.trace_end = traces.size();
    entries.push_back(entry);
  }

  void clear() {
    entries.clear();
    traces.clear();
    matches.truncate(0);
  }

  size_t bytes() const {
    return entries.size() * sizeof(Entry) + traces.size() * sizeof(Dependence) + matches.bytes();
  }
};

}  // namespace spectre
