// Numbers distinct keys 0, 1, 2, ... in the order in which they first appear.
//
// Open addressing with linear probing, at most half full.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace spectre {

constexpr uint64_t mix(uint64_t seed, uint64_t value) {
  const uint64_t product = (seed ^ value) * 0x9E3779B97F4A7C15;
  return product ^ (product >> 32);
}

struct Hasher {
  uint64_t operator()(uint64_t key) const { return mix(key >> 32, key); }
  uint64_t operator()(std::string_view key) const { return std::hash<std::string_view>()(key); }
  template <class Sequence>
    requires std::is_integral_v<typename Sequence::value_type> &&
             (sizeof(typename Sequence::value_type) > 1)
  uint64_t operator()(const Sequence& key) const {
    uint64_t hash = key.size();
    for (const auto item : key) hash = mix(hash, static_cast<uint64_t>(item));
    return hash;
  }
};

template <class Key>
class Interner {
 public:
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  uint32_t find(const Key& key) const { return slots_[slot_of(key)]; }

  uint32_t intern(const Key& key) {
    uint32_t& slot = slots_[slot_of(key)];
    if (slot != kAbsent) return slot;
    const uint32_t number = slot = size();
    keys_.push_back(key);
    if (keys_.size() * 2 > slots_.size()) spread_over(slots_.size() * 4);
    return number;
  }

  // A sparse table answers most misses from its first slot, without a mispredicted branch.
  void spread_over(size_t power_of_two) {
    slots_.assign(power_of_two, kAbsent);
    for (uint32_t number = 0; number < size(); ++number) slots_[slot_of(keys_[number])] = number;
  }

  void clear() {
    if (keys_.empty()) return;
    keys_.clear();
    slots_.assign(kInitialSlots, kAbsent);
  }

  uint32_t size() const { return static_cast<uint32_t>(keys_.size()); }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  static constexpr size_t kInitialSlots = 16;

  size_t slot_of(const Key& key) const {
    const size_t wrap = slots_.size() - 1;
    size_t slot = Hasher()(key) & wrap;
    while (slots_[slot] != kAbsent && !(keys_[slots_[slot]] == key)) slot = (slot + 1) & wrap;
    return slot;
  }

  std::vector<uint32_t> slots_ = std::vector<uint32_t>(kInitialSlots, kAbsent);
  std::vector<Key> keys_;
};

}  // namespace spectre
