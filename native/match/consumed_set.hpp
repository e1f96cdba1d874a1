// The rows that committed matches have consumed.
//
// It only grows, and only by windows before all that are still being evaluated. So a worker may
// read it at any time, without a lock: whatever it finds there is truly gone.
#pragma once

#include <atomic>

#include "columns/bitmap.hpp"

namespace spectre {

class ConsumedSet {
 public:
  explicit ConsumedSet(int64_t rows) : rows_(rows) {}

  // For a loop, which keeps this in a register.
  struct Words {
    Mask operator[](Word word) const {
      return std::atomic_ref(data[word]).load(std::memory_order_relaxed);
    }

    Mask* data;
  };

  Words words() const { return {&rows_[0]}; }
  Mask operator[](Word word) const { return words()[word]; }

  bool contains(Row row) const { return ((*this)[word_of(row)] & bit_of(row)) != 0; }

  // Two partitions, on two workers, can share a word.
  void add(Word word, Mask rows) {
    std::atomic_ref(rows_[word]).fetch_or(rows, std::memory_order_relaxed);
  }

  // For a live stream, which takes back the matches of a window that it will evaluate again.
  void remove(Word word, Mask rows) {
    std::atomic_ref(rows_[word]).fetch_and(~rows, std::memory_order_relaxed);
  }

 private:
  Bitmap rows_;
};

}  // namespace spectre
