#include "match/view.hpp"

namespace spectre {

// Backtracking returns to the same words, so merging keeps the trace within the window's size.
void View::compact() {
  std::ranges::sort(trace_, {}, &Dependence::word);
  size_t kept = 0;
  for (const Dependence& next : trace_) {
    if (next.word != trace_[kept].word) trace_[++kept] = next;
    trace_[kept].used |= next.used;
    trace_[kept].missed |= next.missed;
  }
  trace_.resize(kept + 1);
  compact_at_ = std::max(kShortTrace, 4 * trace_.size());
}

}  // namespace spectre
