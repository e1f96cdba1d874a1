// Parsed JSON, as bytes in which a path is followed without parsing anything.
//
// A value is its type, its length in 32 bits, and its content. That of an array is its items, and
// that of an object is a string and a value for each member. A number stays as it was written.
#pragma once

#include <optional>
#include <string>

#include "columns/packed.hpp"
#include "expr/functions/families.hpp"
#include "support/byte_writer.hpp"
#include "support/bytes.hpp"

namespace spectre::functions::json {

// In the order of spectre/language/lowering/json/values.py.
enum class Type : uint8_t { Null, Boolean, Integer, Fraction, String, Array, Object, Invalid };

inline constexpr int kDeepest = 500;
inline constexpr size_t kMostBytes = 64 << 20;
inline constexpr char kTooDeep[] =
    "JSON that is nested more than 500 levels deep, which is the limit,";
inline constexpr char kTooLong[] = "JSON of more than 64 MiB, which is the limit,";

struct Tape {
  static constexpr size_t kHead = 1 + sizeof(uint32_t);

  std::string_view bytes;

  Type type() const { return static_cast<Type>(bytes[0]); }
  std::string_view content() const { return bytes.substr(kHead); }
};

// The values in an array or an object.
class Parts {
 public:
  explicit Parts(Tape whole) : rest_(whole.content()) {}

  bool done() const { return rest_.empty(); }
  Tape next() {
    const Tape part{rest_.substr(0, Tape::kHead + peek_bytes<uint32_t>(rest_.data() + 1))};
    rest_.remove_prefix(part.bytes.size());
    return part;
  }

 private:
  std::string_view rest_;
};

class TapeWriter {
 public:
  explicit TapeWriter(ByteWriter& out) : out_(out) {}

  size_t size() const { return out_.size(); }
  void add(Type type, std::string_view content = {}) { out_.put_text(type, content); }
  void add_number(std::string_view text) {
    const auto marks_fraction = [](char each) { return each == '.' || each > '9'; };
    add(std::ranges::any_of(text, marks_fraction) ? Type::Fraction : Type::Integer, text);
  }

  // Give what it returns to `close`, after the parts.
  size_t open(Type type) {
    add(type);
    return size();
  }
  void close(size_t opened) {
    const auto size = static_cast<uint32_t>(out_.size() - opened);
    out_.put_at(opened - sizeof size, size);
  }

 private:
  ByteWriter& out_;
};

// Both give a tape, and fail past a limit. A text that is no JSON gives an invalid one.
Value parse_text(Args text, Arena& arena);
Value parse_variant(Args metadata_and_value, Arena& arena);
// As parse_text for each row, and no bytes for a NULL. Nothing if any fails.
std::optional<PackedColumn> parse_column(const Column& texts);

}  // namespace spectre::functions::json
