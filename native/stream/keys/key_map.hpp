// Keys by their encoded values. A key never moves.
//
// They lie in pages, so that a pass over millions of them runs through memory in order. The lowest
// free place is used first, so the others drain, and an empty page is freed.
#pragma once

#include <array>
#include <queue>

#include "stream/keys/key.hpp"

namespace spectre {

class KeyMap {
 public:
  // With its share of the index.
  static constexpr int64_t kBytesPerKey = sizeof(Key) + 32;

  size_t size() const { return size_; }
  bool contains(std::string_view name) const;
  // True if it is new.
  std::pair<Key&, bool> find_or_add(std::string_view name);
  void erase(const Key& key);
  void shrink_index() { rebuild_index(); }

  // `visit` may erase the key that it is given.
  template <class Visit>
  void for_each(Visit visit) {
    for (const std::unique_ptr<Page>& page : pages_) {
      for_each_lane(page ? page->used : 0, [&](int at) { visit(*page->keys[at]); });
    }
  }
  template <class Visit>
  void for_each(Visit visit) const {
    const_cast<KeyMap*>(this)->for_each([&](const Key& key) { visit(key); });
  }

 private:
  struct Page {
    Mask used = 0;
    std::array<std::optional<Key>, kLanes> keys;
  };

  // Open addressing with linear probing, at most half full.
  struct Entry {
    static constexpr uint32_t kEmpty = ~uint32_t{0};

    uint32_t hash = 0;
    uint32_t place = kEmpty;
  };

  Key& key_at(uint32_t place) const { return *pages_[word_of(place)]->keys[place % kLanes]; }
  size_t entry_of(std::string_view name, uint32_t hash) const;
  uint32_t occupy();
  void rebuild_index();

  std::vector<std::unique_ptr<Page>> pages_;
  std::priority_queue<Word, std::vector<Word>, std::greater<>> pages_with_room_;
  std::vector<Entry> index_ = std::vector<Entry>(2);
  size_t size_ = 0;
};

}  // namespace spectre
