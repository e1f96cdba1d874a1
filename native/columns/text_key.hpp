// A text as a few words, which are equal just if the texts are. Comparing them follows no pointer.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace spectre {

template <size_t kWords>
struct TextKey {
  static constexpr size_t kLongest = 8 * kWords - 1;

  TextKey() = default;

  // Texts that are too long have keys too, which no text that fits has.
  explicit TextKey(std::string_view text) {
    const size_t size = std::min(text.size(), kLongest + 1);
    if (size < 8) {
      words = {bytes_of_short(text)};
      words.back() = size;
      return;
    }
    // The words overlap, so that none reads past the text. The last one's first byte is thus known
    // already, and makes way for the size.
    for (size_t i = 0; i < kWords; ++i)
      std::memcpy(&words[i], text.data() + std::min(8 * i, size - 8), 8);
    words.back() = (words.back() & ~uint64_t{0xFF}) | size;
  }

  static TextKey null() {
    TextKey key{};
    key.words.back() = 0xFF;
    return key;
  }

  bool operator==(const TextKey& other) const {
    uint64_t differences = 0;
    for (size_t i = 0; i < kWords; ++i) differences |= words[i] ^ other.words[i];
    return differences == 0;
  }

  // Its high bits are the better ones.
  uint64_t hash() const {
    uint64_t hash = 0;
    for (const uint64_t word : words) hash = (std::rotl(hash, 29) ^ word) * 0x9E3779B97F4A7C15;
    return hash;
  }

  std::array<uint64_t, kWords> words;

 private:
  static uint64_t bytes_of_short(std::string_view text) {
    const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(text[at])}; };
    const size_t size = text.size();
    if (size < 4) return size == 0 ? 0 : byte(0) | byte(size / 2) << 8 | byte(size - 1) << 16;
    uint32_t head, tail;
    std::memcpy(&head, text.data(), 4);
    std::memcpy(&tail, text.data() + size - 4, 4);
    return head | uint64_t{tail} << 32;
  }
};

}  // namespace spectre
