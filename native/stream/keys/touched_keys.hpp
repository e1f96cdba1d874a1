// The keys that the push in hand has touched, each with the progress that a rollback gives back.
#pragma once

#include <span>
#include <utility>

#include "stream/keys/prefetch.hpp"

namespace spectre {

class TouchedKeys {
 public:
  // By turn.
  std::span<Key* const> all() const { return keys_; }
  Row rows_before(const Key& key) const { return before_[key.turn].progress.rows; }
  int64_t rows_added() const { return rows_added_; }

  // False if it was among them.
  bool add(Key& key) {
    if (key.turn >= 0) return false;
    OpenWindows open = std::exchange(key.progress.open, {});
    before_.push_back({key.progress, open.slots()});
    key.progress.open = std::move(open);
    keys_.push_back(&key);
    key.turn = static_cast<int32_t>(keys_.size() - 1);
    return true;
  }

  // The workers must have taken back what they did to the windows that were open.
  void restore(Key& key) const {
    OpenWindows open = std::move(key.progress.open);
    open.truncate(before_[key.turn].slots);
    key.progress = before_[key.turn].progress;
    key.progress.open = std::move(open);
  }

  void count_rows(int64_t rows) { rows_added_ += rows; }

  // The caller resets each key's turn, since some keys are gone by then.
  void clear() {
    keys_.clear();
    before_.clear();
    rows_added_ = 0;
  }
  void shrink() { before_.shrink_to_fit(); }

 private:
  // Without the open windows, of which there may be millions.
  struct Before {
    Progress progress;
    size_t slots;
  };

  std::vector<Key*> keys_;
  std::vector<Before> before_;
  int64_t rows_added_ = 0;
};

}  // namespace spectre
