// The path that the search is on. The partial match always holds just the rows of these frames.
#pragma once

#include "match/search/failures.hpp"

namespace spectre {

class FrameStack {
 public:
  FrameStack(Workspace& work, const Failures& failures) : work_(work), failures_(failures) {}

  bool empty() const { return frames_.empty(); }
  size_t size() const { return frames_.size(); }
  size_t bytes() const { return frames_.size() * sizeof(Frame); }
  Frame& top() { return frames_.back(); }
  std::span<Frame> frames() { return frames_; }

  // References to frames do not survive it.
  Frame& push(Frame frame) {
    frame.spent_at = static_cast<uint32_t>(spent_.size());
    return frames_.emplace_back(frame);
  }

  void unwind_to(size_t frames) {
    if (frames == frames_.size()) return;
    spent_.resize(frames_[frames].spent_at);
    frames_.resize(frames);
    if (frames > 0) work_.match.drop_after(top().last);
  }

  // Leaves the match as it is.
  void clear() {
    frames_.clear();
    spent_.clear();
  }

  void bind(Frame& frame, Word word, Mask rows, VariableId variable) {
    work_.match.bind(word, rows, frame.state->step->label(variable));
    frame.count += std::popcount(rows);
    frame.last = highest_row(word, rows);
    frame.cursor = frame.last + 1;
    work_.furthest = std::max(work_.furthest, frame.last);
  }

  // For the top frame.
  void open_menu(Frame& frame, const Menu& menu) {
    frame.menu = &menu;
    frame.taken = nullptr;
    frame.next = 0;
    frame.phase = menu.early_accepts.empty() ? Frame::Phase::Options : Frame::Phase::EarlyAccepts;
    if (work_.contiguous) return;
    spent_.resize(frame.spent_at);
    for (const Option& option : menu.options) {
      spent_.push_back(failures_.is_dead(option, frame.cursor));
    }
  }

  // With gaps: by option, whether it has had its one next row, or can have none.
  std::span<uint8_t> spent(const Frame& frame) {
    return {spent_.data() + frame.spent_at, frame.menu->options.size()};
  }

 private:
  Workspace& work_;
  const Failures& failures_;
  std::vector<Frame> frames_;
  std::vector<uint8_t> spent_;
};

}  // namespace spectre
