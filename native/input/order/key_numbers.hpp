// Numbers distinct keys 0, 1, 2, ... in the order in which they first appear, a block at a time.
//
// Open addressing with the hash in the slot. All slots of a block are fetched before the first is
// probed, and then all keys before the first is compared, so that their cache misses overlap.
#pragma once

#include <utility>

#include "support/bits.hpp"
#include "support/buffer.hpp"
#include "support/interner.hpp"
#include "support/prefetch.hpp"

namespace spectre {

// Its high bits are the better ones. That of an integer is one-to-one.
template <class Key>
uint64_t hash_key(const Key& key) {
  if constexpr (std::is_integral_v<Key>) {
    return (key ^ key >> 32) * 0x9E3779B97F4A7C15;
  } else if constexpr (requires { key.hash(); }) {
    return key.hash();
  } else {
    return hash_key(Hasher()(key));
  }
}

template <class Key>
class KeyNumbers {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  uint32_t size() const { return size_; }

  // It keeps its room.
  void clear() {
    size_ = 0;
    std::fill_n(slots_.data(), size_t{1} << bits_, Slot());
  }

  // Takes up to 64 keys.
  void number(const Key* keys, int count, uint32_t* numbers) {
    make_room();
    const Slots slots = own_slots();
    if (bits_ > kCachedBits) fetch_all(slots, keys, count);
    uint32_t size = size_;
    for (int i = 0; i < count; ++i) {
      const Hash hash = hash_of(keys[i]);
      Slot& slot = slot_of(slots, keys[i], hash);
      if (slot.ordinal == 0) [[unlikely]] {
        if constexpr (!kHashIsKey) slots.keys[size] = keys[i];
        slot = {hash, ++size};
      }
      numbers[i] = slot.ordinal - 1;
    }
    size_ = size;
  }

  // Takes up to 64 keys. Several threads may do so at once.
  void find(const Key* keys, int count, uint32_t* numbers) const {
    const Slots slots = own_slots();
    if (bits_ > kCachedBits) fetch_all(slots, keys, count);
    for (int i = 0; i < count; ++i)
      numbers[i] = slot_of(slots, keys[i], hash_of(keys[i])).ordinal - 1;
  }

  uint32_t find(const Key& key) const {
    return slot_of(own_slots(), key, hash_of(key)).ordinal - 1;
  }

 private:
  static constexpr int kCachedBits = 16, kSparseBits = 17;
  static constexpr bool kHashIsKey = std::is_integral_v<Key>;
  using Hash = std::conditional_t<kHashIsKey, uint64_t, uint32_t>;

  struct Slot {
    Hash hash;
    uint32_t ordinal;  // The number plus one, or 0 in an empty slot.
  };

  static Hash hash_of(const Key& key) { return hash_key(key) >> (64 - 8 * sizeof(Hash)); }

  struct Slots {
    Slot* data;
    Key* keys;
    int bits;

    size_t home_of(Hash hash) const {
      return uint64_t{hash} << (64 - 8 * sizeof hash) >> (64 - bits);
    }
    size_t after(size_t slot) const { return (slot + 1) & ((size_t{1} << bits) - 1); }
  };

  Slots own_slots() const { return {slots_.data(), keys_.data(), bits_}; }

  static void fetch_all(Slots slots, const Key* keys, int count) {
    const Slot* homes[kLanes];
    for (int i = 0; i < count; ++i)
      prefetch_line(homes[i] = &slots.data[slots.home_of(hash_of(keys[i]))]);
    for (int i = 0; !kHashIsKey && i < count; ++i) {
      const Slot& likeliest = homes[i][homes[i]->hash != hash_of(keys[i])];
      prefetch_line(slots.keys + likeliest.ordinal - (likeliest.ordinal != 0));
    }
  }

  static Slot& slot_of(Slots slots, const Key& key, Hash hash) {
    for (size_t at = slots.home_of(hash);; at = slots.after(at)) {
      Slot& slot = slots.data[at];
      if (slot.ordinal == 0) return slot;
      if (slot.hash == hash && (kHashIsKey || slots.keys[slot.ordinal - 1] == key)) [[likely]]
        return slot;
    }
  }

  // While it fits the cache, a sparser table saves mispredicted branches.
  static size_t capacity(int bits) { return size_t{1} << (bits - (bits < kSparseBits ? 3 : 1)); }

  void make_room() {
    if (size_ < capacity(bits_)) return;
    const size_t slots = size_t{1} << bits_;
    bits_ += bits_ < 20 ? 2 : 1;
    if constexpr (!kHashIsKey) {
      const Buffer<Key> old = std::exchange(keys_, Buffer<Key>(capacity(bits_) + kLanes));
      std::copy_n(old.data(), size_, keys_.data());
    }
    const Buffer<Slot> old = std::exchange(slots_, Buffer<Slot>(size_t{1} << bits_));
    const Slots larger = own_slots();
    for (size_t i = 0; i < slots; ++i) {
      if (old[i].ordinal == 0) continue;
      size_t at = larger.home_of(old[i].hash);
      while (slots_[at].ordinal != 0) at = larger.after(at);
      slots_[at] = old[i];
    }
  }

  int bits_ = 8;
  uint32_t size_ = 0;
  Buffer<Slot> slots_{size_t{1} << bits_};
  Buffer<Key> keys_{kHashIsKey ? 0 : capacity(bits_) + kLanes};
};

}  // namespace spectre
