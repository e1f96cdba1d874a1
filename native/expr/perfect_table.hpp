// Finds a key among a few constants without a branch, since no predictor learns which rows have
// one.
//
// Multipliers are tried until one sends each constant to a slot of its own.
#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "support/interner.hpp"

namespace spectre {

template <class Key>
class PerfectTable {
 public:
  struct View {
    // The constant's index, or -1.
    int64_t find(const Key& key) const {
      const int64_t index = slots[slot_of(key)];
      return index | -int64_t{!(keys[index] == key)};
    }

    size_t slot_of(const Key& key) const {
      if constexpr (std::is_integral_v<Key>) {
        return key * multiplier >> shift;
      } else {
        return key.hash() * multiplier >> shift;
      }
    }

    const Key* keys;
    const uint16_t* slots;
    uint64_t multiplier;
    int shift;
  };

  // Nothing if the constants, which are distinct, are too many.
  template <class Constants, class KeyOf>
  static std::optional<PerfectTable> of(const Constants& constants, KeyOf key_of) {
    constexpr size_t kMostKeys = 512;
    constexpr int kTries = 200;
    if (constants.size() > kMostKeys) return std::nullopt;
    PerfectTable table;
    for (const auto& constant : constants) table.keys_.push_back(key_of(constant));
    table.slots_.resize(std::bit_ceil(constants.size() * constants.size() / 4 + 16));
    for (int attempt = 1; attempt <= kTries; ++attempt) {
      table.multiplier_ = mix(table.multiplier_, attempt) | 1;
      if (table.fill()) return table;
    }
    return std::nullopt;
  }

  View view() const {
    return {keys_.data(), slots_.data(), multiplier_, 64 - std::countr_zero(slots_.size())};
  }

 private:
  // Any other slot may name any constant: no key that comes to it equals that.
  bool fill() {
    const View own = view();
    for (size_t i = 0; i < keys_.size(); ++i) slots_[own.slot_of(keys_[i])] = i;
    for (size_t i = 0; i < keys_.size(); ++i) {
      if (slots_[own.slot_of(keys_[i])] != i) return false;
    }
    return true;
  }

  std::vector<Key> keys_;
  std::vector<uint16_t> slots_;
  uint64_t multiplier_ = 0;
};

}  // namespace spectre
