// Functions of lists, and those that need the order of any kind of value.
#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "expr/functions/families.hpp"

namespace spectre::functions {
namespace {

// SQL's =, under which NaN equals nothing. It is NULL where only NULLs could make a difference.
Value equal(const Value& left, const Value& right) {
  if (left.null() || right.null()) return {};
  if (left.kind == Kind::Float) return Value(left.real == right.real);
  if (left.kind != Kind::List) return Value(compare(left, right) == 0);
  Value all(left.list.size == right.list.size);
  for (size_t i = 0; i < left.list.size && (all.null() || all.boolean); ++i) {
    const Value same = equal(left.list.data[i], right.list.data[i]);
    if (same.null() || !same.boolean) all = same;
  }
  return all;
}

bool has_null(List list) { return std::ranges::any_of(list.items(), &Value::null); }

bool holds_null(const Value& value) {
  return value.null() ||
         (value.kind == Kind::List && std::ranges::any_of(value.list.items(), holds_null));
}

// NULLs go last.
bool precedes(const Value& left, const Value& right) {
  return left.null() || right.null() ? !left.null() : compare(left, right) < 0;
}

// (list, index). A negative index counts from the end.
Value element_at(Args args, Arena&) {
  const int64_t index = args[1].integer, size = static_cast<int64_t>(args[0].list.size);
  if (index == 0) return Value::failure("the index 0, where indices start at 1");
  if (index > size || index < -size) return {};
  return args[0].list.data[index > 0 ? index - 1 : size + index];
}

Value subscript(Args args, Arena& arena) {
  if (args[1].integer < 0 || args[1].integer > static_cast<int64_t>(args[0].list.size)) {
    return Value::failure("an index outside the array");
  }
  return element_at(args, arena);
}

Value list_position(Args args, Arena&) {
  const Args items = args[0].list.items();
  const auto found = std::ranges::find_if(items, [&](const Value& item) {
    const Value same = equal(item, args[1]);
    return same.present() && same.boolean;
  });
  return Value(static_cast<int64_t>(found == items.end() ? 0 : found - items.begin() + 1));
}

Value list_contains(Args args, Arena& arena) {
  if (list_position(args, arena).integer != 0) return Value(true);
  return has_null(args[0].list) ? Value() : Value(false);
}

Value list_compare(Args args, Arena&) {
  if (holds_null(args[0]) || holds_null(args[1])) {
    return Value::failure("an ordering of arrays that hold NULL");
  }
  return Value(int64_t{compare(args[0], args[1])});
}

// (list of strings, separator[, what stands for NULL])
Value list_join(Args args, Arena& arena) {
  std::string result;
  std::string_view separator;
  for (const Value& item : args[0].list.items()) {
    if (item.null() && args.size() < 3) continue;
    result.append(separator).append(item.null() ? args[2].text : item.text);
    separator = args[1].text;
  }
  return Value(arena.copy(result));
}

// A NULL among them counts as empty.
Value list_concat(Args lists, Arena& arena) {
  std::vector<Value> items;
  for (const Value& part : lists) {
    if (!part.null()) items.insert(items.end(), part.list.data, part.list.data + part.list.size);
  }
  return list_of(items, arena);
}

Value list_reverse(Args args, Arena& arena) {
  const Args items = args[0].list.items();
  return list_of(std::vector(items.rbegin(), items.rend()), arena);
}

// (list, start, length). A negative start counts from the end.
Value list_slice(Args args, Arena&) {
  const int64_t size = static_cast<int64_t>(args[0].list.size), start = args[1].integer;
  if (start == 0) return Value::failure("the index 0, where indices start at 1");
  if (args[2].integer < 0) return Value::failure("a negative length");
  const int64_t first = start > size || start < -size ? size : start > 0 ? start - 1 : size + start;
  return Value(List{args[0].list.data + first,
                    static_cast<size_t>(std::min(args[2].integer, size - first))});
}

Value list_without_nulls(Args args, Arena& arena) {
  std::vector<Value> items(args[0].list.data, args[0].list.data + args[0].list.size);
  std::erase_if(items, [](const Value& item) { return item.null(); });
  return list_of(items, arena);
}

// The indices of the items in their order; equal ones stay in theirs.
std::vector<size_t> ranking(Args items) {
  std::vector<size_t> indices(items.size());
  std::iota(indices.begin(), indices.end(), size_t{0});
  std::ranges::stable_sort(indices,
                           [&](size_t a, size_t b) { return precedes(items[a], items[b]); });
  return indices;
}

template <bool kDistinct>
Value rearranged(Args args, Arena& arena) {
  const Args items = args[0].list.items();
  std::vector<size_t> indices = ranking(items);
  if (kDistinct) {
    const auto same = [&](size_t a, size_t b) { return !precedes(items[a], items[b]); };
    indices.erase(std::unique(indices.begin(), indices.end(), same), indices.end());
    std::ranges::sort(indices);
  }
  const std::span<Value> result = arena.allocate<Value>(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) result[i] = items[indices[i]];
  return Value(List{result.data(), result.size()});
}

template <bool kGreatest>
Value extreme(Args items, Arena&) {
  if (items.empty() || has_null({items.data(), items.size()})) return {};
  return kGreatest ? std::ranges::max(items, precedes) : std::ranges::min(items, precedes);
}

// (list of lists, and for each of their first items whether it descends and whether NULL is first)
Value list_sort_by(Args args, Arena& arena) {
  std::vector<Value> rows(args[0].list.data, args[0].list.data + args[0].list.size);
  std::ranges::stable_sort(rows, [&](const Value& left, const Value& right) {
    for (size_t key = 0; key < args.size() / 2; ++key) {
      const Value &a = left.list.data[key], &b = right.list.data[key];
      if (a.null() != b.null()) return a.null() == args[2 * key + 2].boolean;
      if (const int order = a.null() ? 0 : compare(a, b))
        return (order > 0) == args[2 * key + 1].boolean;
    }
    return false;
  });
  return list_of(rows, arena);
}

// (list without NULLs, a place from 0 among its items in order)
Value list_nth(Args args, Arena&) {
  std::vector<Value> items(args[0].list.data, args[0].list.data + args[0].list.size);
  if (args[1].integer < 0 || args[1].integer >= std::ssize(items)) return {};
  std::ranges::nth_element(items, items.begin() + args[1].integer, precedes);
  return items[args[1].integer];
}

constexpr ScalarFunction kListFunctions[] = {
    {"list_of", list_of, true},
    {"cardinality", [](Args a, Arena&) { return Value(static_cast<int64_t>(a[0].list.size)); }},
    {"element_at", element_at},
    {"subscript", subscript},
    {"list_position", list_position},
    {"list_contains", list_contains},
    {"list_equal", [](Args a, Arena&) { return equal(a[0], a[1]); }},
    {"list_compare", list_compare},
    {"list_join", list_join},
    {"list_concat", list_concat},
    {"list_without_nulls", list_without_nulls},
    {"list_flatten", [](Args a, Arena& arena) { return list_concat(a[0].list.items(), arena); }},
    {"list_reverse", list_reverse},
    {"list_slice", list_slice},
    {"list_sort_by", list_sort_by},
    {"list_nth", list_nth},
    {"list_sort", rearranged<false>},
    {"list_distinct", rearranged<true>},
    {"list_max", [](Args a, Arena& arena) { return extreme<true>(a[0].list.items(), arena); }},
    {"list_min", [](Args a, Arena& arena) { return extreme<false>(a[0].list.items(), arena); }},
    {"greatest", extreme<true>},
    {"least", extreme<false>},
    {"differ", [](Args a, Arena&) { return Value(compare(a[0], a[1]) != 0); }},
};

}  // namespace

Family list_functions() { return kListFunctions; }

}  // namespace spectre::functions
