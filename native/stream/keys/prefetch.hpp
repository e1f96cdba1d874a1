// Passes over many keys. Keys lie scattered, and so do their windows and rows, whose addresses are
// known once the key has come. So each is asked for a few turns before it is needed.
#pragma once

#include "stream/keys/key.hpp"
#include "stream/storage/store.hpp"

namespace spectre {

inline void prefetch_rows(const Key& key, const Store& store) {
  if (key.bound == 0) return;
  for (size_t column = 0; column < store.width(); ++column) {
    if (store[column].kind() == Kind::Bool) continue;
    __builtin_prefetch(store[column].address(key.placed(key.kept)));
    __builtin_prefetch(store[column].address(key.partition().end));
  }
}

// With a store, both ends of each key's rows come too.
template <class Visit>
void for_each_key(const std::ranges::random_access_range auto& keys, const Store* store,
                  Visit visit) {
  constexpr size_t kAhead = 6, kLineBytes = 64;
  for (size_t at = 0; at < keys.size(); ++at) {
    if (at + 2 * kAhead < keys.size()) {
      const char* far = reinterpret_cast<const char*>(keys[at + 2 * kAhead]);
      for (size_t offset = 0; offset < sizeof(Key); offset += kLineBytes) {
        __builtin_prefetch(far + offset);
      }
      const Key& near = *keys[at + kAhead];
      if (!near.progress.open.empty()) __builtin_prefetch(&near.progress.open.front());
      __builtin_prefetch(near.pursuits.data());
      if (store) prefetch_rows(near, *store);
    }
    visit(*keys[at]);
  }
}

}  // namespace spectre
