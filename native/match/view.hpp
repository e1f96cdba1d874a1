// Which rows a matcher sees.
//
// A sequential view is the consumed set itself. A speculative one also hides the rows that it
// *assumes* earlier windows will consume, keeps its own consumption to itself, and leaves a trace
// of the rows that mattered, from which its result can be validated.
#pragma once

#include <vector>

#include "match/consumed_set.hpp"

namespace spectre {

struct Dependence {
  Word word;
  Mask used;    // These had to be visible.
  Mask missed;  // These had to be consumed.
};

class View {
 public:
  View(ConsumedSet& committed, bool speculative)
      : committed_(committed), speculative_(speculative), traces_(speculative) {}

  const ConsumedSet& committed() const { return committed_; }

  // Committed, or consumed by the current window.
  Mask gone(Word word) const {
    const size_t at = word - base_;
    return committed_[word] | (at < overlay_.size() ? overlay_[at].own : 0);
  }

  Mask assumed(Word word) const {
    const size_t at = word - base_;
    return at < overlay_.size() ? overlay_[at].assumed : 0;
  }

  void note(Word word, Mask used, Mask missed) {
    if (!traces_ || (used | missed) == 0) return;
    if (trace_.empty() || trace_.back().word != word) {
      if (trace_.size() >= compact_at_) [[unlikely]]
        compact();
      trace_.emplace_back().word = word;
    }
    trace_.back().used |= used;
    trace_.back().missed |= missed;
  }

  void consume(Word word, Mask rows) {
    if (!speculative_) return committed_.add(word, rows);
    overlay_at(word).own |= rows;
  }

  // A sequential view can leave a trace too.
  void restart_trace(bool traces) {
    traces_ = traces;
    clear_trace();
  }

  // The rest is for speculative views.

  // Forgets everything. No row before `first` will be looked at.
  void reset(Row first) {
    base_ = word_of(first);
    overlay_.clear();
    clear_trace();
  }

  void drop_assumptions() {
    for (Overlay& word : overlay_) word.assumed = 0;
  }

  // For later windows, what this view consumed is one more assumption.
  void assume(Word word, Mask rows, bool was_own = false) {
    if (word < base_) return;
    Overlay& overlay = overlay_at(word);
    overlay.assumed |= rows;
    if (was_own) overlay.own = 0;
  }

  const std::vector<Dependence>& trace() const { return trace_; }
  void clear_trace() {
    trace_.clear();
    compact_at_ = kShortTrace;
  }

  size_t bytes() const {
    return overlay_.size() * sizeof(Overlay) + trace_.size() * sizeof(Dependence);
  }

 private:
  static constexpr size_t kShortTrace = 1024;

  struct Overlay {
    Mask assumed = 0;
    Mask own = 0;
  };

  Overlay& overlay_at(Word word) {
    const size_t at = word - base_;
    if (at >= overlay_.size()) overlay_.resize(at + 1);
    return overlay_[at];
  }

  void compact();

  ConsumedSet& committed_;
  bool speculative_, traces_;
  Word base_ = 0;
  std::vector<Overlay> overlay_;
  std::vector<Dependence> trace_;
  size_t compact_at_ = kShortTrace;
};

}  // namespace spectre
