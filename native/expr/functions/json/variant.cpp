// Reads the binary form of VARIANT, which Parquet's VariantEncoding.md describes.
#include <charconv>
#include <cmath>

#include "expr/functions/json/tape.hpp"

namespace spectre::functions::json {
namespace {

struct Malformed {};
struct PastLimit {
  const char* reason;
};

std::string_view stretch(std::string_view bytes, size_t at, size_t size = std::string_view::npos) {
  if (at > bytes.size() || (size != bytes.npos && size > bytes.size() - at)) throw Malformed();
  return bytes.substr(at, size);
}

size_t unsigned_at(std::string_view bytes, size_t at, size_t width) {
  uint32_t number = 0;
  std::memcpy(&number, stretch(bytes, at, width).data(), width);
  return number;
}

Wide signed_at(std::string_view bytes, size_t at, size_t width) {
  const std::string_view own = stretch(bytes, at, width);
  Wide number = static_cast<int8_t>(own.back()) < 0 ? -1 : 0;
  std::memcpy(&number, own.data(), width);
  return number;
}

std::string in_base64(std::string_view bytes) {
  constexpr char kDigits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    const uint32_t bits = __builtin_bswap32(static_cast<uint32_t>(unsigned_at(bytes, at, count)));
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[bits >> (26 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string as_uuid(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (at >= 4 && at <= 10 && at % 2 == 0) text += '-';
    for (const int shift : {4, 0}) text += "0123456789abcdef"[bytes[at] >> shift & 15];
  }
  return text;
}

class VariantReader {
 public:
  VariantReader(std::string_view metadata, ByteWriter& tape, Arena& arena)
      : metadata_(metadata), out_(tape), arena_(arena) {}

  void copy(std::string_view value, int depth) {
    enum Basic { kPrimitive, kShortString, kObject, kArray };
    // Its parts may overlap, and so be many more than its bytes.
    if (out_.size() > kMostBytes) throw PastLimit{kTooLong};
    const size_t basic = unsigned_at(value, 0, 1) & 3, header = unsigned_at(value, 0, 1) >> 2;
    if (basic == kPrimitive) return copy_primitive(header, value.substr(1));
    if (basic == kShortString) return out_.add(Type::String, stretch(value, 1, header));
    if (depth == kDeepest) throw PastLimit{kTooDeep};
    const bool is_object = basic == kObject;
    const size_t count_width = header >> (is_object ? 4 : 2) & 1 ? 4 : 1;
    const size_t id_width = is_object ? (header >> 2 & 3) + 1 : 0, width = (header & 3) + 1;
    const size_t count = unsigned_at(value, 1, count_width), ids = 1 + count_width;
    const size_t offsets = ids + count * id_width, parts = offsets + (count + 1) * width;
    const size_t opened = out_.open(is_object ? Type::Object : Type::Array);
    for (size_t at = 0; at < count; ++at) {
      if (is_object) out_.add(Type::String, key(unsigned_at(value, ids + at * id_width, id_width)));
      copy(stretch(value, parts + unsigned_at(value, offsets + at * width, width)), depth + 1);
    }
    out_.close(opened);
  }

 private:
  enum Primitive {
    kNull,
    kTrue,
    kFalse,
    kInt8,
    kInt16,
    kInt32,
    kInt64,
    kDouble,
    kDecimal4,
    kDecimal8,
    kDecimal16,
    kDate,
    kInstantMicros,
    kClockMicros,
    kFloat,
    kBinary,
    kString,
    kTime,
    kInstantNanos,
    kClockNanos,
    kUuid,
  };

  std::string_view key(size_t id) const {
    const size_t width = (unsigned_at(metadata_, 0, 1) >> 6) + 1;
    const auto number = [&](size_t at) { return unsigned_at(metadata_, 1 + at * width, width); };
    if (id >= number(0) || number(id + 2) < number(id + 1)) throw Malformed();
    const size_t texts = 1 + (number(0) + 2) * width;
    return stretch(metadata_, texts + number(id + 1), number(id + 2) - number(id + 1));
  }

  std::string formatted(std::string_view function, Value value, int64_t option) {
    const Value text =
        find_scalar_function(function)->apply(std::array{value, Value(option)}, arena_);
    if (!text.present()) throw Malformed();
    return std::string(text.text);
  }

  template <class Float>
  void copy_float(std::string_view bytes) {
    const Float number = peek_bytes<Float>(stretch(bytes, 0, sizeof(Float)).data());
    if (std::isnan(number)) return out_.add(Type::String, "NaN");
    if (std::isinf(number)) return out_.add(Type::String, number < 0 ? "-Infinity" : "Infinity");
    char text[32];
    out_.add(Type::Fraction, {text, std::to_chars(text, std::end(text), number).ptr});
  }

  void copy_primitive(size_t type, std::string_view bytes) {
    const auto integer = [&](size_t width) {
      return Value(static_cast<int64_t>(signed_at(bytes, 0, width)));
    };
    if (type == kNull) return out_.add(Type::Null);
    if (type <= kFalse) return out_.add(Type::Boolean, type == kTrue ? "true" : "false");
    if (type <= kInt64)
      return out_.add_number(std::to_string(integer(1 << (type - kInt8)).integer));
    if (type == kDouble) return copy_float<double>(bytes);
    if (type == kFloat) return copy_float<float>(bytes);
    if (type <= kDecimal16) {
      const auto scale = static_cast<int64_t>(unsigned_at(bytes, 0, 1));
      const Wide unscaled = signed_at(bytes, 1, 4 << (type - kDecimal4));
      if (scale > 38 || unscaled == std::numeric_limits<Wide>::min()) throw Malformed();
      return out_.add_number(formatted("format_exact", Value(unscaled), scale));
    }
    if (type == kBinary || type == kString) {
      const std::string_view content = stretch(bytes, 4, unsigned_at(bytes, 0, 4));
      return out_.add(Type::String, type == kString ? content : in_base64(content));
    }
    if (type == kDate) return out_.add(Type::String, formatted("format_date", integer(4), 0));
    if (type == kUuid) return out_.add(Type::String, as_uuid(stretch(bytes, 0, 16)));
    if (type > kUuid) throw Malformed();
    const std::string text = formatted(type == kTime ? "format_time" : "format_timestamp",
                                       integer(8), type > kTime ? 1'000'000'000 : 1'000'000);
    const bool is_instant = type == kInstantMicros || type == kInstantNanos;
    out_.add(Type::String, is_instant ? text + "+00:00" : text);
  }

  std::string_view metadata_;
  TapeWriter out_;
  Arena& arena_;
};

}  // namespace

Value parse_variant(Args args, Arena& arena) {
  ByteWriter tape;
  try {
    VariantReader(args[0].text, tape, arena).copy(args[1].text, 0);
  } catch (const Malformed&) {
    return Value::failure("a damaged VARIANT");
  } catch (const PastLimit& past) {
    return Value::failure(past.reason);
  }
  return Value(arena.copy(tape.bytes()));
}

}  // namespace spectre::functions::json
