#include "columns/value.hpp"

#include <bit>
#include <cmath>

#include "columns/arena.hpp"
#include "support/interner.hpp"

namespace spectre {
namespace {

template <class T>
int three_way(const T& left, const T& right) {
  return (right < left) - (left < right);
}

int compare_lists(List left, List right) {
  for (size_t i = 0; i < std::min(left.size, right.size); ++i) {
    const Value &a = left.data[i], &b = right.data[i];
    const int order = a.null() || b.null() ? three_way(a.null(), b.null()) : compare(a, b);
    if (order != 0) return order;
  }
  return three_way(left.size, right.size);
}

}  // namespace

int compare(const Value& left, const Value& right) {
  switch (left.kind) {
    case Kind::Bool:
      return three_way(left.boolean, right.boolean);
    case Kind::Int:
      return three_way(left.integer, right.integer);
    case Kind::Float:
      if (std::isnan(left.real) || std::isnan(right.real)) {
        return three_way(std::isnan(left.real), std::isnan(right.real));
      }
      return three_way(left.real, right.real);
    case Kind::Wide:
      return three_way(left.wide, right.wide);
    case Kind::Text:
      return three_way(left.text.compare(right.text), 0);
    case Kind::List:
      break;
  }
  return compare_lists(left.list, right.list);
}

uint64_t hash(const Value& value) {
  if (!value.present()) return 0;
  switch (value.kind) {
    case Kind::Bool:
      return value.boolean;
    case Kind::Int:
      return value.integer;
    case Kind::Float:
      return std::isnan(value.real) ? 1 : std::bit_cast<uint64_t>(value.real + 0.0);
    case Kind::Wide:
      return mix(static_cast<uint64_t>(value.wide >> 64), static_cast<uint64_t>(value.wide));
    case Kind::Text:
      return Hasher()(value.text);
    case Kind::List:
      break;
  }
  uint64_t combined = value.list.size;
  for (const Value& item : value.list.items()) combined = mix(combined, hash(item));
  return combined;
}

Value Arena::keep(const Value& value) {
  if (value.failed()) return Value::failure(copy(value.reason).data());
  if (value.null()) return value;
  if (value.kind == Kind::Text) return Value(copy(value.text));
  if (value.kind != Kind::List) return value;
  const std::span<Value> items = allocate<Value>(value.list.size);
  for (size_t i = 0; i < items.size(); ++i) items[i] = keep(value.list.data[i]);
  return Value(List{items.data(), items.size()});
}

}  // namespace spectre
