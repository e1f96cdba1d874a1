#include "stream/storage/packing.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace spectre {
namespace {

// A value begins with a number, which is 0 for NULL. That of a text is one more than its size, and
// that of a boolean or a small integer says all of it. Any other value follows this one:
constexpr uint64_t kAsItIs = 1;

uint64_t zigzag(int64_t integer) { return (static_cast<uint64_t>(integer) << 1) ^ (integer >> 63); }

}  // namespace

void pack(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

void pack(const Value& value, std::string& bytes) {
  if (value.null()) return bytes.push_back(0);
  if (value.kind == Kind::Bool) return bytes.push_back(static_cast<char>(1 + value.boolean));
  if (value.kind == Kind::Int && zigzag(value.integer) >> 63 == 0) {
    return pack(zigzag(value.integer) + 2, bytes);
  }
  const auto* own = reinterpret_cast<const char*>(&value.wide);
  const std::string_view text = value.kind == Kind::Text   ? value.text
                                : value.kind == Kind::Wide ? std::string_view(own, sizeof(Wide))
                                                           : std::string_view(own, sizeof(double));
  pack(value.kind == Kind::Text ? text.size() + 1 : kAsItIs, bytes);
  bytes.append(text);
}

void pack_key(const Value& value, std::string& bytes) {
  if (value.null() || value.kind != Kind::Float) return pack(value, bytes);
  // The sum turns -0 into 0.
  pack(Value(std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN() : value.real + 0.0),
       bytes);
}

std::string_view Unpacker::bytes(size_t size) {
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

uint64_t Unpacker::number() {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes(1)[0]);
    number |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80) return number;
  }
}

Value Unpacker::value(Kind kind) {
  const uint64_t head = number();
  if (head == 0) return Value();
  if (kind == Kind::Bool) return Value(head == 2);
  if (kind == Kind::Text) return Value(bytes(head - 1));
  if (head != kAsItIs) return Value(static_cast<int64_t>(((head - 2) >> 1) ^ -(head & 1)));
  Value value(Wide{0});
  value.kind = kind;
  const std::string_view own = bytes(kind == Kind::Wide ? sizeof(Wide) : sizeof(double));
  std::memcpy(&value.wide, own.data(), own.size());
  return value;
}

}  // namespace spectre
