// Functions of strings. Positions and lengths count characters, from 1.
#include <string>

#include "expr/functions/families.hpp"
#include "expr/functions/like.hpp"
#include "expr/functions/utf8.hpp"

namespace spectre::functions {
namespace {

using Text = std::string_view;

// For the functions whose result can be far longer than their arguments.
constexpr int64_t kMostBytes = int64_t{1} << 24;

Value too_long() { return Value::failure("a string of more than 16 MiB"); }

Value concat(Args args, Arena& arena) {
  size_t size = 0;
  for (const Value& part : args) size += part.text.size();
  char* const begin = arena.allocate<char>(size).data();
  char* end = begin;
  for (const Value& part : args) end = std::copy(part.text.begin(), part.text.end(), end);
  return Value(Text(begin, size));
}

// (text, start[, length]). A negative start counts from the end.
template <bool kBytes>
Value substring(Args args, Arena&) {
  Text text = args[0].text;
  const auto offset_of = [&](int64_t count) {
    return kBytes ? std::min<size_t>(std::max<int64_t>(count, 0), text.size())
                  : utf8::offset_of(text, count);
  };
  int64_t start = args[1].integer;
  if (start < 0) start += (kBytes ? static_cast<int64_t>(text.size()) : utf8::length(text)) + 1;
  if (start <= 0) return Value(Text());
  text.remove_prefix(offset_of(start - 1));
  return Value(args.size() > 2 ? text.substr(0, offset_of(args[2].integer)) : text);
}

Value right(Args args, Arena&) {
  const int64_t dropped = utf8::length(args[0].text) - std::max<int64_t>(args[1].integer, 0);
  return Value(args[0].text.substr(utf8::offset_of(args[0].text, dropped)));
}

// (text, characters to remove)
template <bool kLeading, bool kTrailing>
Value trim(Args args, Arena&) {
  Text text = args[0].text;
  const auto listed = [&](Text character) { return args[1].text.find(character) != Text::npos; };
  while (kLeading && !text.empty() && listed(text.substr(0, utf8::next(text, 0)))) {
    text.remove_prefix(utf8::next(text, 0));
  }
  while (kTrailing && !text.empty() && listed(text.substr(utf8::previous(text, text.size())))) {
    text = text.substr(0, utf8::previous(text, text.size()));
  }
  return Value(text);
}

// (text, old, new). An empty `old` is found around every character.
Value replace(Args args, Arena& arena) {
  Text rest = args[0].text;
  const Text old = args[1].text;
  std::string result;
  for (size_t at; (at = rest.find(old)) != Text::npos;) {
    result.append(rest.substr(0, at)).append(args[2].text);
    if (result.size() > args[0].text.size() + kMostBytes) return too_long();
    if (rest.empty()) break;
    const size_t used = old.empty() ? utf8::next(rest, 0) : at + old.size();
    if (old.empty()) result.append(rest.substr(0, used));
    rest.remove_prefix(used);
  }
  return Value(arena.copy(result.append(rest)));
}

// (text, part[, the position to search from])
Value strpos(Args args, Arena&) {
  const Text text = args[0].text;
  const size_t from =
      args.size() > 2 && args[2].integer > 1 ? utf8::offset_of(text, args[2].integer - 1) : 0;
  const size_t at = text.find(args[1].text, from);
  return Value(at == Text::npos ? 0 : utf8::length(text.substr(0, at)) + 1);
}

Value reverse(Args args, Arena& arena) {
  const Text text = args[0].text;
  char* const result = arena.allocate<char>(text.size()).data();
  for (size_t begin = 0, end; begin < text.size(); begin = end) {
    end = utf8::next(text, begin);
    text.copy(result + text.size() - end, end - begin, begin);
  }
  return Value(Text(result, text.size()));
}

// (text, length, padding)
template <bool kLeft>
Value pad(Args args, Arena& arena) {
  const Text text = args[0].text, padding = args[2].text;
  if (args[1].integer < 0) return Value::failure("a negative length");
  if (padding.empty()) return Value::failure("empty padding");
  int64_t missing = args[1].integer - utf8::length(text);
  if (missing <= 0) return Value(text.substr(0, utf8::offset_of(text, args[1].integer)));
  if (missing > kMostBytes) return too_long();
  std::string result(kLeft ? Text() : text);
  for (const int64_t step = utf8::length(padding); missing > 0; missing -= step) {
    result.append(padding.substr(0, utf8::offset_of(padding, missing)));
  }
  return Value(arena.copy(result.append(kLeft ? text : Text())));
}

Value repeat(Args args, Arena& arena) {
  const Text text = args[0].text;
  const int64_t times = text.empty() ? 0 : args[1].integer;
  if (Wide{times} * static_cast<Wide>(text.size()) > kMostBytes) return too_long();
  std::string result;
  for (int64_t i = 0; i < times; ++i) result.append(text);
  return Value(arena.copy(result));
}

Value split(Args args, Arena& arena) {
  Text rest = args[0].text;
  const Text delimiter = args[1].text;
  if (delimiter.empty()) return Value::failure("an empty delimiter");
  size_t count = 1;
  for (size_t at = 0; (at = rest.find(delimiter, at)) != Text::npos; at += delimiter.size())
    ++count;
  const std::span<Value> parts = arena.allocate<Value>(count);
  for (Value& part : parts) {
    part = Value(rest.substr(0, rest.find(delimiter)));
    rest.remove_prefix(std::min(rest.size(), part.text.size() + delimiter.size()));
  }
  return Value(List{parts.data(), count});
}

Value chr(Args args, Arena& arena) {
  constexpr int64_t kLeads[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int64_t code = args[0].integer;
  if (!utf8::is_scalar(code)) return Value::failure("a number that is no Unicode character");
  int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  std::string bytes(1, static_cast<char>(kLeads[extra] | code >> 6 * extra));
  while (extra-- > 0) bytes.push_back(static_cast<char>(0x80 | (code >> 6 * extra & 0x3F)));
  return Value(arena.copy(bytes));
}

// Of the first character.
Value codepoint(Args args, Arena&) {
  const Text text = args[0].text;
  return Value(std::max<int64_t>(utf8::decode(text.substr(0, utf8::offset_of(text, 1))), 0));
}

Value from_utf8(Args args, Arena&) {
  return utf8::valid(args[0].text) ? args[0] : Value::failure("bytes that are not UTF-8");
}

// (text, pattern, escape character or an empty string)
Value like(Args args, Arena&) {
  const LikePattern pattern(args[1].text, args[2].text);
  if (const char* fault = pattern.fault()) return Value::failure(fault);
  return Value(pattern.matches(args[0].text));
}

constexpr ScalarFunction kStringFunctions[] = {
    {"length", [](Args a, Arena&) { return Value(utf8::length(a[0].text)); }},
    {"octet_length", [](Args a, Arena&) { return Value(static_cast<int64_t>(a[0].text.size())); }},
    {"starts_with", [](Args a, Arena&) { return Value(a[0].text.starts_with(a[1].text)); }},
    {"ends_with", [](Args a, Arena&) { return Value(a[0].text.ends_with(a[1].text)); }},
    {"contains", [](Args a, Arena&) { return Value(a[0].text.find(a[1].text) != Text::npos); }},
    {"concat", concat},
    {"substring", substring<false>},
    {"subbytes", substring<true>},
    {"right", right},
    {"trim", trim<true, true>},
    {"ltrim", trim<true, false>},
    {"rtrim", trim<false, true>},
    {"replace", replace},
    {"strpos", strpos},
    {"reverse", reverse},
    {"lpad", pad<true>},
    {"rpad", pad<false>},
    {"repeat", repeat},
    {"split", split},
    {"chr", chr},
    {"codepoint", codepoint},
    {"from_utf8", from_utf8},
    {"like", like},
};

}  // namespace

Family string_functions() { return kStringFunctions; }

}  // namespace spectre::functions
