// A key's undecided windows, in the order in which they opened.
//
// One that finishes keeps its slot until a sweep, so that neither finishing it nor taking that back
// costs anything for the others.
#pragma once

#include "stream/keys/slot_directory.hpp"
#include "window/splitter.hpp"

namespace spectre {

struct OpenWindow {
  static constexpr int64_t kFinished = -1;

  WindowId id;
  int64_t reported = 0;  // Its matches that have come out.

  bool is_finished() const { return reported == kFinished; }
  bool operator==(const OpenWindow&) const = default;
};

class OpenWindows {
 public:
  bool empty() const { return count_ == 0; }
  int64_t size() const { return count_; }
  const OpenWindow& front() const { return slots_[front_]; }

  size_t first_slot() const { return front_; }
  size_t slots() const { return slots_.size(); }
  OpenWindow& operator[](size_t slot) { return slots_[slot]; }
  const OpenWindow& operator[](size_t slot) const { return slots_[slot]; }

  // The first slot whose window begins at `first` or later.
  size_t slot_from(Row first) const {
    if (empty() || first <= front().id.first) return front_;
    if (first > slots_.back().id.first) return slots();
    size_t slot = directory_.empty() ? front_ : directory_.slot_near(first - base());
    while (slots_[slot].id.first < first) ++slot;
    return slot;
  }

  // That of the first open window that begins at this row.
  std::optional<size_t> slot_of(Row first) const {
    size_t slot = slot_from(first);
    while (slot < slots() && slots_[slot].id.first == first && slots_[slot].is_finished()) ++slot;
    return slot < slots() && slots_[slot].id.first == first ? std::optional(slot) : std::nullopt;
  }

  // Whether an open window begins at this row.
  bool has(Row first) const {
    if (directory_.empty()) return slot_of(first).has_value();
    return base() <= first && first <= slots_.back().id.first && directory_.is_open(first - base());
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t slot = front_; slot < slots(); ++slot) {
      if (!slots_[slot].is_finished()) visit(slots_[slot]);
    }
  }

  void push_back(OpenWindow window) {
    slots_.push_back(window);
    ++count_;
    directory_.empty() ? build_directory() : enter(slots() - 1);
  }

  void finish(size_t slot) {
    slots_[slot].reported = OpenWindow::kFinished;
    --count_;
    while (front_ < slots() && slots_[front_].is_finished()) ++front_;
    const Row first = slots_[slot].id.first;
    if (!directory_.empty() && !slot_of(first)) directory_.close(first - base());
  }

  // For a rollback, which has put the first `slots` back as they were.
  void truncate(size_t slots) {
    slots_.resize(slots);
    count_ = std::ranges::count(slots_, false, &OpenWindow::is_finished);
    front_ = std::ranges::find(slots_, false, &OpenWindow::is_finished) - slots_.begin();
    build_directory();
  }

  void shift(int64_t rows) {
    for (OpenWindow& window : slots_) window.id.first += rows;
  }

  // Frees the finished slots if they are most, here and in a list that has the same slots.
  template <class T>
  void sweep(std::vector<T>& beside) {
    if (slots() <= size_t{2} * count_) return;
    beside.resize(slots());
    for (size_t slot = front_, kept = 0; slot < slots(); ++slot) {
      if (slots_[slot].is_finished()) continue;
      slots_[kept] = slots_[slot];
      std::swap(beside[kept++], beside[slot]);
    }
    front_ = 0;
    slots_.resize(count_);
    beside.resize(count_);
    build_directory();
  }

  void shrink_to_fit() { slots_.shrink_to_fit(); }

  bool operator==(const OpenWindows& other) const {
    return count_ == other.count_ && listed() == other.listed();
  }

 private:
  static constexpr size_t kFewSlots = 32;

  Row base() const { return slots_[0].id.first; }
  void enter(size_t slot) {
    directory_.add(slots_[slot].id.first - base(), slot, !slots_[slot].is_finished());
  }
  void build_directory() {
    directory_.clear();
    for (size_t slot = 0; slots() > kFewSlots && slot < slots(); ++slot) enter(slot);
  }

  std::vector<OpenWindow> listed() const {
    std::vector<OpenWindow> windows;
    for_each([&](const OpenWindow& window) { windows.push_back(window); });
    return windows;
  }

  std::vector<OpenWindow> slots_;
  SlotDirectory directory_;  // Unless they are few.
  uint32_t front_ = 0;       // The slots before it are finished.
  uint32_t count_ = 0;
};

}  // namespace spectre
