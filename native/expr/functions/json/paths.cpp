// The steps of a path, and what can be read where it ends. Each takes a tape.
#include <vector>

#include "expr/functions/json/tape.hpp"

namespace spectre::functions {
namespace json {
namespace {

// (tape, key). Of members with one key, the first counts.
Value member(Args args, Arena&) {
  if (Tape{args[0].text}.type() != Type::Object) return {};
  for (Parts parts({args[0].text}); !parts.done();) {
    const Tape key = parts.next(), value = parts.next();
    if (key.content() == args[1].text) return Value(value.bytes);
  }
  return {};
}

// (tape, index from 0)
Value element(Args args, Arena&) {
  if (Tape{args[0].text}.type() != Type::Array) return {};
  int64_t index = 0;
  for (Parts parts({args[0].text}); !parts.done(); ++index) {
    if (const Tape item = parts.next(); index == args[1].integer) return Value(item.bytes);
  }
  return {};
}

// The items of an array, or the values of an object. Anything else has none.
Value values(Args args, Arena& arena) {
  const Tape whole{args[0].text};
  std::vector<Value> found;
  const bool has_parts = whole.type() == Type::Array || whole.type() == Type::Object;
  for (Parts parts(whole); has_parts && !parts.done();) {
    if (whole.type() == Type::Object) parts.next();
    found.emplace_back(parts.next().bytes);
  }
  return list_of(found, arena);
}

Value scalar(Args args, Arena&) {
  const Tape tape{args[0].text};
  return tape.type() > Type::Null && tape.type() <= Type::String ? Value(tape.content()) : Value();
}

void write_string(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t", kLetters = "\"\\bfnrt";
  out += '"';
  for (const char each : text) {
    if (const size_t known = kEscaped.find(each); known != kEscaped.npos) {
      out.append({'\\', kLetters[known]});
    } else if (static_cast<uint8_t>(each) < ' ') {
      out.append("\\u00").append(
          {static_cast<char>('0' + each / 16), "0123456789ABCDEF"[each % 16]});
    } else {
      out += each;
    }
  }
  out += '"';
}

void write_value(Tape tape, std::string& out) {
  if (tape.type() == Type::String) return write_string(tape.content(), out);
  if (tape.type() < Type::String) {
    out += tape.type() == Type::Null ? "null" : tape.content();
    return;
  }
  const bool is_object = tape.type() == Type::Object;
  out += is_object ? '{' : '[';
  size_t count = 0;
  for (Parts parts(tape); !parts.done(); ++count) {
    if (count > 0) out += is_object && count % 2 == 1 ? ':' : ',';
    write_value(parts.next(), out);
  }
  out += is_object ? '}' : ']';
}

Value written(Args args, Arena& arena) {
  if (Tape{args[0].text}.type() == Type::Invalid) return {};
  std::string text;
  write_value({args[0].text}, text);
  return Value(arena.copy(text));
}

constexpr ScalarFunction kFunctions[] = {
    {"json_parse", parse_text},
    {"json_of_variant", parse_variant},
    {"json_member", member},
    {"json_element", element},
    {"json_values", values},
    {"json_scalar", scalar},
    {"json_text", written},
    {"json_type",
     [](Args a, Arena&) { return Value(static_cast<int64_t>(Tape{a[0].text}.type())); }},
};

}  // namespace
}  // namespace json

Family json_functions() { return json::kFunctions; }

}  // namespace spectre::functions
