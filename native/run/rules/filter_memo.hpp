// Keeps what was computed for a filter until its last use has taken it. For any number of workers.
//
// Beyond a budget nothing more is kept, and a later use computes its own.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "input/index/rule_index.hpp"

namespace spectre {

template <class T>
class FilterMemo {
 public:
  explicit FilterMemo(const RuleIndex& index) : slots_(index.filters().size()) {
    for (size_t i = 0; i < slots_.size(); ++i) slots_[i].uses_left = index.filters()[i].uses;
  }

  // `make()` gives the value and its size in bytes.
  template <class Make>
  std::shared_ptr<T> take(int filter, Make make) {
    Slot& slot = slots_[filter];
    const std::lock_guard lock(slot.mutex);
    if (!slot.value) {
      std::tie(slot.value, slot.bytes) = make();
      bytes_ += slot.bytes;
      if (bytes_ > kBudget) return release(slot);
    }
    return --slot.uses_left > 0 ? slot.value : release(slot);
  }

 private:
  static constexpr size_t kBudget = 512 << 20;

  struct Slot {
    std::mutex mutex;
    std::shared_ptr<T> value;
    size_t bytes = 0;
    int uses_left = 0;
  };

  std::shared_ptr<T> release(Slot& slot) {
    bytes_ -= slot.bytes;
    return std::move(slot.value);
  }

  std::vector<Slot> slots_;
  std::atomic<size_t> bytes_ = 0;
};

}  // namespace spectre
