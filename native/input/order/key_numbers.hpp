// Numbers distinct keys 0, 1, 2, ... in the order in which they first appear, a block at a time.
//
// Open addressing with the hash in the slot. All slots of a block are fetched before the first is
// probed, so that a million keys cost about one cache miss for each block and not for each row.
#pragma once

#include <utility>
#include <vector>

#include "support/bits.hpp"
#include "support/buffer.hpp"
#include "support/interner.hpp"

namespace spectre {

template <class Key>
class KeyNumbers {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  uint32_t size() const { return static_cast<uint32_t>(keys_.size()); }
  const std::vector<Key>& keys() const { return keys_; }

  // Takes up to 64 keys.
  void number(const Key* keys, int count, uint32_t* numbers) {
    make_room();
    uint64_t hashes[kLanes];
    for (int i = 0; i < count; ++i) hashes[i] = hash_of(keys[i]);
    const Slots slots{slots_.data(), bits_};
    for (int i = 0; slots.bits > kCachedBits && i < count; ++i) {
      __builtin_prefetch(&slots.data[slots.home_of(hashes[i])]);
    }
    for (int i = 0; i < count; ++i) {
      Slot& slot = slot_of(slots, keys[i], hashes[i]);
      if (slot.ordinal == 0) [[unlikely]] {
        keys_.push_back(keys[i]);
        slot = {hashes[i], size()};
      }
      numbers[i] = slot.ordinal - 1;
    }
  }

  // Takes up to 64 keys. Several threads may do so at once.
  void find(const Key* keys, int count, uint32_t* numbers) const {
    const Slots slots{slots_.data(), bits_};
    for (int i = 0; i < count; ++i)
      __builtin_prefetch(&slots.data[slots.home_of(hash_of(keys[i]))]);
    for (int i = 0; i < count; ++i) numbers[i] = find(keys[i]);
  }

  uint32_t find(const Key& key) const {
    return slot_of({slots_.data(), bits_}, key, hash_of(key)).ordinal - 1;
  }

 private:
  static constexpr int kCachedBits = 14;
  // The hash of an integer is one-to-one.
  static constexpr bool kHashIsKey = std::is_integral_v<Key>;

  struct Slot {
    uint64_t hash;
    uint32_t ordinal;  // The number plus one, or 0 in an empty slot.
  };

  static uint64_t hash_of(const Key& key) {
    uint64_t bits;
    if constexpr (kHashIsKey) {
      bits = key;
    } else {
      bits = Hasher()(key);
    }
    return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15;
  }

  struct Slots {
    Slot* data;
    int bits;

    size_t home_of(uint64_t hash) const { return hash >> (64 - bits); }
    size_t after(size_t slot) const { return (slot + 1) & ((size_t{1} << bits) - 1); }
  };

  Slot& slot_of(Slots slots, const Key& key, uint64_t hash) const {
    for (size_t at = slots.home_of(hash);; at = slots.after(at)) {
      Slot& slot = slots.data[at];
      if (slot.ordinal == 0) return slot;
      if (slot.hash == hash && (kHashIsKey || keys_[slot.ordinal - 1] == key)) [[likely]]
        return slot;
    }
  }

  // While it fits the cache, a sparser table saves mispredicted branches.
  void make_room() {
    const size_t slots = size_t{1} << bits_;
    if (keys_.size() * (bits_ < kCachedBits ? 16 : 2) < slots) return;
    bits_ += bits_ < 20 ? 2 : 1;
    const Buffer<Slot> old = std::exchange(slots_, Buffer<Slot>(size_t{1} << bits_));
    const Slots larger{slots_.data(), bits_};
    for (size_t i = 0; i < slots; ++i) {
      if (old[i].ordinal == 0) continue;
      size_t at = larger.home_of(old[i].hash);
      while (slots_[at].ordinal != 0) at = larger.after(at);
      slots_[at] = old[i];
    }
  }

  int bits_ = 7;
  Buffer<Slot> slots_{size_t{1} << bits_};
  std::vector<Key> keys_;
};

}  // namespace spectre
