#include "stream/keys/row_space.hpp"

#include <utility>

namespace spectre {
namespace {

constexpr int64_t kLeastCapacity = 1 << 12;
// A small table is replaced often, and fresh pages would cost more than filling them does.
constexpr int64_t kMostSpareBytes = 64 << 20;

int64_t needed_by(const Key& key) { return key.progress.rows - key.kept + key.incoming; }

// Most keys of one row never get another.
int64_t with_slack(int64_t rows) { return rows + rows / 2; }

int64_t size_after_move(const Key& key) {
  return with_slack(needed_by(key)) + (key.bound == 0 ? 0 : 3);
}

}  // namespace

RowSpace::RowSpace(const StreamPlan& plan, Table& table, ConsumedSet& consumed)
    : plan_(plan), table_(table), store_(plan.kinds, kLeastCapacity), consumed_(consumed) {
  KeyMap none;
  compact(none);
}

void RowSpace::make_room(std::span<Key* const> growing, KeyMap& keys) {
  if (keys.size() == 1 && growing.size() == 1 && slide(*growing[0])) return;
  for (Key* key : plan_.options.serves_rules ? growing : growing.first(0)) {
    if (key->incoming > 0 && !has_room(*key)) slide_in_segment(*key);
  }
  Row top = top_;
  for (const Key* key : growing) {
    if (key->incoming == 0 || has_room(*key)) continue;
    const bool stays = is_on_top(*key) && top == top_;
    top = stays ? key->partition().end + key->incoming : top + size_after_move(*key);
  }
  if (top > store_.capacity()) return compact(keys);
  bool has_grown = false;
  for (Key* key : growing) {
    if (key->incoming == 0 || has_room(*key)) continue;
    if (!std::exchange(has_grown, true) && is_on_top(*key)) {
      key->limit = top_ = key->partition().end + key->incoming;
    } else {
      drop_attempts(*key);
      move(*key, size_after_move(*key), store_, consumed_);
    }
  }
}

// A lone key goes back to the bottom when that is cheap, so that it stays in the cache.
bool RowSpace::slide(Key& key) {
  const int64_t kept = key.progress.rows - key.kept;
  const bool is_cheap = key.incoming >= 2 * kept + kLanes && key.incoming * 16 >= store_.capacity();
  if (!is_cheap || key.placed(key.kept) < kept || needed_by(key) > store_.capacity()) return false;
  drop_attempts(key);
  const ConsumedSet consumed = empty_out(store_.capacity());
  move(key, needed_by(key), store_, consumed);
  return true;
}

// A key that passes rows as fast as it gains them then stays in its segment, and the upper half of
// the table is never touched. Only rules can do so, since they keep no bitmaps beside the table.
void RowSpace::slide_in_segment(Key& key) {
  if (key.bound == 0) return;
  const Row bottom = table_.bounds[key.bound - 1];
  if (needed_by(key) * 9 / 8 > key.limit - bottom) return;
  store_.copy(bottom, store_, key.stored_rows());
  key.origin = bottom - key.kept;
  ++key.moves;
  publish(key);
}

// Returns what was consumed.
ConsumedSet RowSpace::empty_out(int64_t capacity) {
  top_ = 0;
  table_.rows = capacity;
  table_.bounds = std::vector<Row>{0, capacity};
  return std::exchange(consumed_, ConsumedSet(capacity));
}

void RowSpace::move(Key& key, int64_t size, const Store& source, const ConsumedSet& consumed) {
  const Extent rows = key.stored_rows();
  const int64_t shift = top_ - rows.begin;
  if (rows.size() > 0) store_.copy(top_, source, rows);
  const Row frontier = std::max(rows.begin, key.placed(key.progress.frontier()));
  for (Row row = frontier; plan_.plan.consumes && row < rows.end;
       row = first_row(word_of(row) + 1)) {
    const Mask bits =
        (consumed[word_of(row)] & lanes_within(word_of(row), row, rows.end)) >> (row & 63);
    const Row to = row + shift;
    consumed_.add(word_of(to), bits << (to & 63));
    if (const Mask rest = bits >> 1 >> (63 - (to & 63))) consumed_.add(word_of(to) + 1, rest);
  }
  key.origin += shift;
  ++key.moves;
  key.gated = 0;
  table_.bounds.back() = top_;
  key.bound = static_cast<uint32_t>(table_.bounds.size());
  table_.bounds.push_back(key.partition().end);
  table_.bounds.push_back(store_.capacity());
  key.limit = top_ += size;
}

void RowSpace::compact(KeyMap& keys) {
  int64_t needed = 0;
  keys.for_each([&](Key& key) {
    if (key.attempt_bytes != 0) drop_attempts(key);
    needed += with_slack(needed_by(key));
  });
  const int64_t wanted = first_row(words_for(std::max(kLeastCapacity, 2 * needed)));
  const int64_t old = store_.capacity();
  const int64_t capacity = needed * 3 / 2 <= old && old <= 4 * wanted ? old : wanted;
  const bool has_spare = spare_ && spare_->capacity() == capacity;
  Store source =
      std::exchange(store_, has_spare ? std::move(*spare_) : Store(plan_.kinds, capacity));
  spare_.reset();
  const ConsumedSet consumed = empty_out(capacity);
  keys.for_each([&](Key& key) {
    if (needed_by(key) > 0) move(key, with_slack(needed_by(key)), source, consumed);
    if (needed_by(key) == 0) key.origin = key.limit = key.bound = 0;
  });
  if (capacity == old && capacity * plan_.row_bytes <= kMostSpareBytes) spare_ = std::move(source);
  for (size_t i = 0; i < store_.width(); ++i) table_.columns[i] = store_[i].view();
}

void RowSpace::refresh_views() {
  for (size_t i = 0; i < store_.width(); ++i) {
    if (store_[i].may_have_nulls() == table_.columns[i].may_have_nulls()) continue;
    table_.columns[i] = store_[i].view();
  }
}

// A block is evaluated as a whole, so even unused rows must not point at freed texts.
void RowSpace::move_texts(KeyMap& keys, TextPool& pool) {
  spare_.reset();
  compact(keys);
  spare_.reset();
  keys.for_each([&](const Key& key) { store_.move_texts(key.stored_rows(), pool); });
}

KeyState RowSpace::state_of(const Key& key) const {
  KeyState state{key.progress, {}, key.history ? key.history->watermark : kStartOfTime};
  if (plan_.plan.consumes) state.consumed = consumed_rows(key, consumed_);
  if (key.tracks) state.tracks = std::make_shared<const Tracks>(*key.tracks);
  return state;
}

void RowSpace::revise(Key& key, Row first, const Store& source, Extent rows,
                      const KeyState& state) {
  drop_pursuits(key);
  const Extent old = key.stored_rows();
  for (Word word = word_of(old.begin); old.size() > 0 && first_row(word) < old.end; ++word) {
    consumed_.remove(word, lanes_within(word, old.begin, old.end));
  }
  if (rows.size() > 0) store_.copy(key.placed(first), source, rows);
  for (const Row row : state.consumed)
    consumed_.add(word_of(key.placed(row)), bit_of(key.placed(row)));
  key.progress = state.progress;
  key.tracks = state.tracks ? std::make_unique<Tracks>(*state.tracks) : nullptr;
  ++key.moves;
  key.gated = key.incoming = 0;
  publish(key);
}

}  // namespace spectre
