// A key's state, taken out and put back.
#include "stream/keys/key_set.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerCheckpoint = 16;

}  // namespace

// Checkpoints are spaced so that they cost a constant for each row.
void KeySet::remember(Key& key) {
  const Progress& now = key.progress;
  if (!key.history) return set_history(key, std::make_unique<History>(History{{checkpoint(key)}}));
  const int64_t size = (now.rows - now.frontier()) / 4 + std::ssize(now.open);
  const int64_t rows_since = now.rows - key.history->states.back().progress.rows;
  if (rows_since >= std::max(kLeastRowsPerCheckpoint, size)) {
    key.history->states.push_back(checkpoint(key));
  }
}

KeyState KeySet::checkpoint(const Key& key) const {
  KeyState state{key.progress, {}, key.history ? key.history->watermark : kStartOfTime};
  if (!plan_.plan.consumes) return state;
  const Extent rows{key.placed(key.progress.frontier()), key.partition().end};
  if (rows.size() == 0) return state;
  const Word base = word_of(rows.begin);
  std::vector<Mask> words;
  for (Word word = base; first_row(word) < rows.end; ++word) {
    words.push_back(space_.consumed()[word] & lanes_within(word, rows.begin, rows.end));
  }
  for (const Suspension& suspension : key.suspensions) {
    if (!suspension.attempt) continue;
    prepared_->for_each_consumed(suspension.attempt->spans(),
                                 [&](Word word, Mask bits) { words[word - base] &= ~bits; });
  }
  for (Word i = 0; i < std::ssize(words); ++i) {
    for_each_lane(words[i], [&](int lane) {
      state.consumed.push_back(first_row(base + i) + lane - key.origin);
    });
  }
  return state;
}

Key& KeySet::load(const Store& source, Extent rows, Row kept, const KeyState& state) {
  Key* key = &find_or_add(source, rows.begin);
  if (key->progress.rows > 0 || key->turn >= 0) throw std::invalid_argument("a key occurs twice");
  enlist(*key);
  key->kept = key->progress.rows = kept;
  key->incoming = rows.size();
  space_.make_room({&key, 1}, keys_);
  follow_table();
  revise(*key, kept, source, rows, state);
  return *key;
}

void KeySet::revise(Key& key, Row first, const Store& source, Extent rows, const KeyState& state) {
  drop_suspensions(key);
  const Extent old{key.placed(key.kept), key.partition().end};
  for (Word word = word_of(old.begin); old.size() > 0 && first_row(word) < old.end; ++word) {
    space_.consumed().remove(word, lanes_within(word, old.begin, old.end));
  }
  if (rows.size() > 0) space_.store().copy(key.placed(first), source, rows);
  for (const Row row : state.consumed) {
    space_.consumed().add(word_of(key.placed(row)), bit_of(key.placed(row)));
  }
  key.progress = state.progress;
  key.gated = key.incoming = 0;
  space_.publish(key);
}

void KeySet::set_history(Key& key, std::unique_ptr<History> history) {
  if (key.history) histories_.erase({key.history->watermark, &key});
  key.history = std::move(history);
  if (key.history) histories_.insert({key.history->watermark, &key});
}

}  // namespace spectre
