// The table that a live stream's matcher sees: one segment for each key, with room to grow.
//
// Segments are handed out from the bottom up. A key that outgrows its own moves to the top, without
// the rows that it has passed, and when the top is reached all keys move to a new table. Sizes
// double, so a row is moved, and an open window evaluated again, a constant number of times on
// average.
#pragma once

#include "stream/keys/key_map.hpp"
#include "stream/matching/attempt.hpp"
#include "stream/storage/store.hpp"

namespace spectre {

class RowSpace {
 public:
  RowSpace(const StreamPlan& plan, Table& table, ConsumedSet& consumed);

  Store& store() { return store_; }
  const Store& store() const { return store_; }

  // For the incoming rows of `growing`, which are some of `keys`.
  void make_room(std::span<Key* const> growing, KeyMap& keys);
  // Call when a key has gained or lost rows.
  void publish(const Key& key) {
    if (key.bound != 0) table_.bounds[key.bound] = key.partition().end;
  }
  // Call when rows have been written.
  void refresh_views();
  // Leaves no trace of passed rows, whose texts may then be freed.
  void move_texts(KeyMap& keys, TextPool& pool);
  void compact(KeyMap& keys);

  // A key's state, taken out and put back. Its rows from `first` on are replaced, and must fit.
  KeyState state_of(const Key& key) const;
  void revise(Key& key, Row first, const Store& source, Extent rows, const KeyState& state);

 private:
  bool has_room(const Key& key) const { return key.partition().end + key.incoming <= key.limit; }
  bool is_on_top(const Key& key) const { return key.bound != 0 && key.limit == top_; }
  bool slide(Key& key);
  void slide_in_segment(Key& key);
  ConsumedSet empty_out(int64_t capacity);
  void move(Key& key, int64_t size, const Store& source, const ConsumedSet& consumed);

  const StreamPlan& plan_;
  Table& table_;  // Its bounds alternate: a key's rows, and unused ones.
  Store store_;
  std::optional<Store> spare_;
  ConsumedSet& consumed_;
  Row top_ = 0;
};

}  // namespace spectre
