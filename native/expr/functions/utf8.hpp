// Characters in UTF-8. Invalid text gives some result, and is never read out of bounds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace spectre::functions::utf8 {

inline bool continues(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

// The offset after the character at `offset`, which is inside the text.
inline size_t next(std::string_view text, size_t offset) {
  do ++offset;
  while (offset < text.size() && continues(text[offset]));
  return offset;
}

// The offset of the character before `offset`, which is not 0.
inline size_t previous(std::string_view text, size_t offset) {
  do --offset;
  while (offset > 0 && continues(text[offset]));
  return offset;
}

inline int64_t length(std::string_view text) {
  return text.empty() ? 0 : 1 + std::count_if(text.begin() + 1, text.end(), [](char byte) {
                              return !continues(byte);
                            });
}

// The offset after `characters` characters, or the end.
inline size_t offset_of(std::string_view text, int64_t characters) {
  size_t offset = 0;
  for (; characters > 0 && offset < text.size(); --characters) offset = next(text, offset);
  return offset;
}

inline bool is_scalar(int64_t code) {
  return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

// Negative unless the bytes are exactly one well-formed character.
inline int64_t decode(std::string_view bytes) {
  constexpr uint8_t kLeads[] = {0x00, 0xC0, 0xE0, 0xF0}, kPayloads[] = {0x7F, 0x1F, 0x0F, 0x07};
  constexpr int64_t kLeast[] = {0, 0x80, 0x800, 0x10000};
  if (bytes.empty() || bytes.size() > 4 || next(bytes, 0) != bytes.size()) return -1;
  const size_t extra = bytes.size() - 1;
  const uint8_t lead = static_cast<uint8_t>(bytes[0]);
  if ((lead & ~kPayloads[extra]) != kLeads[extra]) return -1;
  int64_t code = lead & kPayloads[extra];
  for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3F);
  return code >= kLeast[extra] && is_scalar(code) ? code : -1;
}

inline bool valid(std::string_view text) {
  for (size_t offset = 0, end; offset < text.size(); offset = end) {
    end = next(text, offset);
    if (decode(text.substr(offset, end - offset)) < 0) return false;
  }
  return true;
}

}  // namespace spectre::functions::utf8
