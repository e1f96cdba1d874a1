// Finds one of very many windows by its first row. It takes three bits a row, and so stays in the
// cache, where a search through the windows themselves would miss it at every step.
#pragma once

#include <vector>

#include "support/bits.hpp"

namespace spectre {

// Rows are counted from that of slot 0.
class SlotDirectory {
 public:
  bool empty() const { return words_.empty(); }
  void clear() { words_ = std::vector<Entry>(); }

  // The slots come in order.
  void add(Row first, size_t slot, bool is_open) {
    words_.resize(word_of(first) + 1, {0, 0, slot});
    words_.back().firsts |= bit_of(first);
    if (is_open) words_.back().open |= bit_of(first);
  }
  void close(Row first) { words_[word_of(first)].open &= ~bit_of(first); }

  // These two take a row up to the last that was added.
  bool is_open(Row first) const { return (words_[word_of(first)].open & bit_of(first)) != 0; }
  // The first slot from that row on, or an earlier one if windows share first rows.
  size_t slot_near(Row row) const {
    const Entry& entry = words_[word_of(row)];
    return entry.slot + std::popcount(entry.firsts & (bit_of(row) - 1));
  }

 private:
  struct Entry {
    Mask firsts, open;
    size_t slot;
  };

  std::vector<Entry> words_;
};

}  // namespace spectre
