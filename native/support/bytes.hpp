// Machine values among bytes, at any alignment. A text is its length, in 32 bits, and its bytes.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

namespace spectre {

template <class T>
void put_bytes(auto& out, T value) {
  const size_t at = out.size();
  out.resize(at + sizeof value);
  std::memcpy(out.data() + at, &value, sizeof value);
}

template <class T>
T peek_bytes(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
T take_bytes(const char*& at) {
  return peek_bytes<T>(std::exchange(at, at + sizeof(T)));
}

inline std::string_view take_text(const char*& at) {
  const uint32_t size = take_bytes<uint32_t>(at);
  return {std::exchange(at, at + size), size};
}

}  // namespace spectre
