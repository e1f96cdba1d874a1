// The points from which the search is known to fail, which is what keeps it from exploding.
//
// A point is a state, the last bound row, and a *signature* of all that the remaining conditions
// can see of the match. A failure holds for one window end, and rests on later rows only: so
// consuming rows voids just the points before them.
#pragma once

#include <algorithm>
#include <array>

#include "support/bits.hpp"
#include "support/interner.hpp"

namespace spectre {

class FailureMemo {
 public:
  using Key = uint64_t;

  static Key key_of(uint32_t state) { return state; }
  Key key_of(uint32_t state, const std::vector<int64_t>& signature) {
    const uint32_t known = signatures_.size();
    const uint32_t number = signatures_.intern(signature);
    if (number == known) bytes_ += kBytesPerEntry + signature.size() * sizeof(int64_t);
    return Key{number + 1} << 32 | state;
  }

  bool empty() const { return furthest_ == kNoRow; }
  // No failure is known after this row.
  Row furthest() const { return furthest_; }
  size_t bytes() const { return bytes_; }

  Mask failed(Key key, Word word) {
    if (first_row(word) > furthest_) return 0;
    const uint32_t slot = slots_.find({key, static_cast<Key>(word)});
    return slot == slots_.kAbsent ? 0 : refreshed(entries_[slot], word).rows;
  }

  void add(Key key, Word word, Mask rows) {
    const uint32_t slot = slots_.intern({key, static_cast<Key>(word)});
    if (slot == entries_.size()) {
      entries_.push_back({0, era_});
      bytes_ += kBytesPerEntry;
    }
    refreshed(entries_[slot], word).rows |= rows;
    furthest_ = std::max(furthest_, highest_row(word, rows));
  }

  void forget_before(Row consumed) {
    if (consumed > furthest_) return clear();
    while (!consumptions_.empty() && consumptions_.back().row <= consumed) consumptions_.pop_back();
    consumptions_.push_back({++era_, consumed});
  }

  void clear() {
    if (bytes_ == 0) return;
    signatures_.clear();
    slots_.clear();
    entries_.clear();
    consumptions_.clear();
    furthest_ = kNoRow;
    bytes_ = 0;
  }

 private:
  static constexpr size_t kBytesPerEntry = 96;

  struct Entry {
    Mask rows;
    int64_t era;
  };

  // The eras ascend and the rows descend.
  struct Consumption {
    int64_t era;
    Row row;
  };

  Entry& refreshed(Entry& entry, Word word) {
    if (entry.era == era_) return entry;
    const Row row = std::ranges::upper_bound(consumptions_, entry.era, {}, &Consumption::era)->row;
    entry = {entry.rows & ~first_lanes(row - first_row(word)), era_};
    return entry;
  }

  Interner<std::vector<int64_t>> signatures_;
  Interner<std::array<Key, 2>> slots_;
  std::vector<Entry> entries_;
  std::vector<Consumption> consumptions_;
  int64_t era_ = 0;
  Row furthest_ = kNoRow;
  size_t bytes_ = 0;
};

// For monotone plans: a state that failed when entered at one row fails at every later one, and
// under any further consumption.
class DeadStates {
 public:
  bool empty() const { return dead_.empty(); }
  bool is_dead(uint32_t state, Row from) const {
    return state < from_.size() && from_[state] <= from;
  }

  void add(uint32_t state, Row from) {
    if (state >= from_.size()) from_.resize(state + 1, kEndless);
    if (from_[state] == kEndless) dead_.push_back(state);
    from_[state] = std::min(from_[state], from);
  }

  void clear() {
    for (const uint32_t state : dead_) from_[state] = kEndless;
    dead_.clear();
  }

 private:
  std::vector<Row> from_;
  std::vector<uint32_t> dead_;
};

}  // namespace spectre
