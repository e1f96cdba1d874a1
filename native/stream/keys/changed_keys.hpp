// The keys whose state has changed since it was last saved, so that a checkpoint can leave out the
// others. Nothing is noted before the first `restart`.
#pragma once

#include "stream/keys/key.hpp"

namespace spectre {

class ChangedKeys {
 public:
  // Some are null.
  std::span<Key* const> resident() const { return resident_; }
  // The names of those that were erased or packed away. They may have come back.
  std::span<const std::string> departed() const { return departed_; }

  void add(Key& key) {
    if (!is_on_ || key.change >= 0) return;
    key.change = static_cast<int32_t>(resident_.size());
    resident_.push_back(&key);
  }

  // Call before the key is destroyed.
  void on_packed(const Key& key) {
    if (key.change < 0) return;
    resident_[key.change] = nullptr;
    departed_.push_back(key.name);
  }
  void on_erased(const Key& key) {
    if (key.change >= 0) resident_[key.change] = nullptr;
    if (key.serial < first_unsaved_) departed_.push_back(key.name);
  }

  // All keys so far have been saved. The next new one has this serial number.
  void restart(int64_t next_serial) {
    for (Key* key : resident_) {
      if (key) key->change = -1;
    }
    resident_.clear();
    departed_.clear();
    first_unsaved_ = next_serial;
    is_on_ = true;
  }

 private:
  std::vector<Key*> resident_;
  std::vector<std::string> departed_;
  int64_t first_unsaved_ = 0;
  bool is_on_ = false;
};

}  // namespace spectre
