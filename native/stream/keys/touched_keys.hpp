// The keys that the push in hand has touched, each with the progress that a rollback gives back.
#pragma once

#include <span>

#include "stream/keys/key.hpp"

namespace spectre {

class TouchedKeys {
 public:
  // By turn.
  std::span<Key* const> all() const { return keys_; }
  const Progress& before(const Key& key) const { return before_[key.turn]; }
  int64_t rows_added() const { return rows_added_; }

  // False if it was among them.
  bool add(Key& key) {
    if (key.turn >= 0) return false;
    if (before_.size() == keys_.size()) before_.emplace_back();
    before_[keys_.size()] = key.progress;
    keys_.push_back(&key);
    key.turn = static_cast<int32_t>(keys_.size() - 1);
    return true;
  }

  void count_rows(int64_t rows) { rows_added_ += rows; }

  // The caller resets each key's turn, since some keys are gone by then.
  void clear() {
    keys_.clear();
    rows_added_ = 0;
  }
  void shrink() { before_ = std::vector<Progress>(); }

 private:
  std::vector<Key*> keys_;
  std::vector<Progress> before_;  // It may be longer, so that its vectors are used again.
  int64_t rows_added_ = 0;
};

}  // namespace spectre
