// A view of one contiguous array, and its decoding into the machine kinds.
#pragma once

#include <cstring>
#include <string_view>

#include "columns/kernels.hpp"

namespace spectre {

enum class Layout : uint8_t {
  Null,
  Bits,
  Int8,
  UInt8,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Int128,
  Float32,
  Float64,
  Offsets32,
  Offsets64,
  Views,
  FixedWidth,
  Pointers,  // Ours: an array of std::string_view.
};

Kind kind_of(Layout layout);

constexpr Layout decoded_layout(Kind kind) {
  constexpr Layout kLayouts[] = {Layout::Bits, Layout::Int64, Layout::Float64, Layout::Int128,
                                 Layout::Pointers};
  return kLayouts[static_cast<int>(kind)];
}

// The bytes of one decoded value. Booleans are decoded into masks instead.
constexpr size_t width_of(Kind kind) { return kind == Kind::Int || kind == Kind::Float ? 8 : 16; }

// A text's first seven bytes and its length capped at 8. Keys order as their texts do, and a key
// stands for one text only if that is shorter than 8 bytes.
uint64_t short_key(std::string_view text);
constexpr bool is_whole_text(uint64_t key) { return (key & 0xFF) < 8; }

struct Chunk {
  Layout layout = Layout::Null;
  int64_t size = 0;
  int64_t offset = 0;
  const uint8_t* validity = nullptr;
  const void* values = nullptr;
  const void* const* text_buffers = nullptr;
  int64_t width = 0;

  bool operator==(const Chunk&) const = default;

  // Each of these takes up to 64 values from `index` on.
  Mask nulls(int64_t index, int count) const;
  Mask bits(int64_t index, int count) const;
  void decode(int64_t index, int count, void* out) const;
  void decode_integers(int64_t index, int count, int64_t* out) const;
  void decode_short_keys(int64_t index, int count, uint64_t* out, const Kernels& kernels) const;

  // The values in place, if they need no decoding.
  const void* direct(int64_t index) const {
    if (layout == Layout::Int64 || layout == Layout::Float64) return at<int64_t>(index);
    return layout == Layout::Pointers ? at<std::string_view>(index) : nullptr;
  }

  bool is_null(int64_t index) const {
    if (!validity) return layout == Layout::Null;
    return (validity[(offset + index) >> 3] >> ((offset + index) & 7) & 1) == 0;
  }

  std::string_view text(int64_t index) const;

  template <class T>
  const T* at(int64_t index) const {
    return static_cast<const T*>(values) + offset + index;
  }
};

}  // namespace spectre
