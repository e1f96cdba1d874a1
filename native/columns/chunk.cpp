#include "columns/chunk.hpp"

#include <algorithm>

namespace spectre {
namespace {

static_assert(std::endian::native == std::endian::little);

// Touches no byte beyond the last bit.
Mask read_bits(const uint8_t* bytes, int64_t first, int count) {
  const int skew = first & 7;
  const int length = (skew + count + 7) / 8;
  Mask low = 0;
  if (length >= 8) {
    std::memcpy(&low, bytes + first / 8, 8);
  } else {
    for (int i = 0; i < length; ++i) low |= Mask{bytes[first / 8 + i]} << 8 * i;
  }
  const Mask high = length > 8 ? Mask{bytes[first / 8 + 8]} << (kLanes - skew) : 0;
  return (low >> skew | high) & first_lanes(count);
}

template <class From, class To>
void widen(const Chunk& chunk, int64_t index, int count, To* out) {
  std::copy_n(chunk.at<From>(index), count, out);
}

template <class Offset>
std::string_view text_by_offsets(const Chunk& chunk, int64_t index) {
  const Offset* offsets = chunk.at<Offset>(index);
  return {static_cast<const char*>(chunk.text_buffers[0]) + offsets[0],
          static_cast<size_t>(offsets[1] - offsets[0])};
}

// Loads eight bytes whatever a text's length, which saves a branch that no predictor could learn.
template <class Offset>
bool load_short_keys(const Chunk& chunk, int64_t index, int count, uint64_t* out,
                     const Kernels& kernels) {
  const Offset* offsets = chunk.at<Offset>(index);
  if (*chunk.at<Offset>(chunk.size) - offsets[count] < 8) return false;
  const char* bytes = static_cast<const char*>(chunk.text_buffers[0]);
  if constexpr (std::is_same_v<Offset, int32_t>) {
    if (count == kLanes) {
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) std::memcpy(out + i, bytes + offsets[i], 8);
      kernels.short_keys(offsets, out);
      return true;
    }
  }
  for (int i = 0; i < count; ++i) {
    uint64_t head;
    std::memcpy(&head, bytes + offsets[i], 8);
    out[i] = short_key_of(head, offsets[i + 1] - offsets[i]);
  }
  return true;
}

struct TextView {
  static constexpr int32_t kInlineBytes = 12;
  int32_t length, prefix, buffer, offset;
};

}  // namespace

Kind kind_of(Layout layout) {
  if (layout <= Layout::Bits) return Kind::Bool;
  if (layout <= Layout::Int64) return Kind::Int;
  if (layout <= Layout::Int128) return Kind::Wide;
  return layout <= Layout::Float64 ? Kind::Float : Kind::Text;
}

uint64_t short_key(std::string_view text) {
  uint64_t head = 0;
  for (size_t i = 0; i < std::min<size_t>(text.size(), 7); ++i) {
    head |= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
  }
  return short_key_of(head, text.size());
}

Mask Chunk::nulls(int64_t index, int count) const {
  if (validity) return ~read_bits(validity, offset + index, count) & first_lanes(count);
  return layout == Layout::Null ? first_lanes(count) : 0;
}

Mask Chunk::bits(int64_t index, int count) const {
  return values ? read_bits(static_cast<const uint8_t*>(values), offset + index, count) : 0;
}

std::string_view Chunk::text(int64_t index) const {
  switch (layout) {
    case Layout::Offsets32:
      return text_by_offsets<int32_t>(*this, index);
    case Layout::Offsets64:
      return text_by_offsets<int64_t>(*this, index);
    case Layout::FixedWidth:
      return {static_cast<const char*>(values) + (offset + index) * width,
              static_cast<size_t>(width)};
    case Layout::Views: {
      if (is_null(index)) return {};  // The view of a NULL may hold anything.
      const TextView& view = *at<TextView>(index);
      const char* bytes = view.length <= TextView::kInlineBytes
                              ? reinterpret_cast<const char*>(&view) + sizeof view.length
                              : static_cast<const char*>(text_buffers[view.buffer]) + view.offset;
      return {bytes, static_cast<size_t>(view.length)};
    }
    default:
      return *at<std::string_view>(index);
  }
}

void Chunk::decode_integers(int64_t index, int count, int64_t* out) const {
  switch (layout) {
    case Layout::Int8:
      return widen<int8_t>(*this, index, count, out);
    case Layout::UInt8:
      return widen<uint8_t>(*this, index, count, out);
    case Layout::Int16:
      return widen<int16_t>(*this, index, count, out);
    case Layout::UInt16:
      return widen<uint16_t>(*this, index, count, out);
    case Layout::Int32:
      return widen<int32_t>(*this, index, count, out);
    case Layout::UInt32:
      return widen<uint32_t>(*this, index, count, out);
    default:
      return widen<int64_t>(*this, index, count, out);
  }
}

void Chunk::decode(int64_t index, int count, void* out) const {
  auto* texts = static_cast<std::string_view*>(out);
  switch (layout) {
    case Layout::Null:
    case Layout::Bits:
      return;
    case Layout::UInt64:
      return widen<uint64_t>(*this, index, count, static_cast<Wide*>(out));
    case Layout::Int128:  // Arrow aligns these to 8 bytes only.
      std::memcpy(out, static_cast<const char*>(values) + (offset + index) * 16, count * 16);
      return;
    case Layout::Float32:
      return widen<float>(*this, index, count, static_cast<double*>(out));
    case Layout::Float64:
      return widen<double>(*this, index, count, static_cast<double*>(out));
    case Layout::Offsets32:
      for (int i = 0; i < count; ++i) texts[i] = text_by_offsets<int32_t>(*this, index + i);
      return;
    default:
      if (layout <= Layout::Int64) return decode_integers(index, count, static_cast<int64_t*>(out));
      for (int i = 0; i < count; ++i) texts[i] = text(index + i);
  }
}

void Chunk::decode_short_keys(int64_t index, int count, uint64_t* out,
                              const Kernels& kernels) const {
  if (layout == Layout::Offsets32 && load_short_keys<int32_t>(*this, index, count, out, kernels))
    return;
  if (layout == Layout::Offsets64 && load_short_keys<int64_t>(*this, index, count, out, kernels))
    return;
  for (int i = 0; i < count; ++i) out[i] = short_key(text(index + i));
}

}  // namespace spectre
