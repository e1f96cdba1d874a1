// Appends many small pieces, without a container's work for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace spectre {

class ByteWriter {
 public:
  size_t size() const { return size_; }
  std::string_view bytes() const { return {room_.data(), size_}; }

  void put(auto... values) { write(extend((sizeof values + ...)), values...); }
  // A byte, the text's length in 32 bits, and the text.
  void put_text(auto tag, std::string_view text) {
    const auto size = static_cast<uint32_t>(text.size());
    std::ranges::copy(text, write(extend(sizeof tag + sizeof size + size), tag, size));
  }
  void put_at(size_t at, auto value) { std::memcpy(&room_[at], &value, sizeof value); }
  void reserve(size_t bytes) { room_.reserve(bytes); }
  void clear() { size_ = 0; }

  std::vector<char> release() && {
    room_.resize(size_);
    return std::move(room_);
  }

 private:
  static char* write(char* at, auto... values) {
    (std::memcpy(std::exchange(at, at + sizeof values), &values, sizeof values), ...);
    return at;
  }

  [[gnu::always_inline]] char* extend(size_t count) {
    if (size_ + count > room_.size()) [[unlikely]]
      grow(count);
    return room_.data() + std::exchange(size_, size_ + count);
  }

  [[gnu::noinline]] void grow(size_t count) {
    room_.resize(size_ + count + std::min<size_t>(size_, 1 << 16));
  }

  std::vector<char> room_;
  size_t size_ = 0;
};

}  // namespace spectre
