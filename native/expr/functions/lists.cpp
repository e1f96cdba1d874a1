// Functions of lists, and those that need the order of any kind of value.
#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "expr/functions/families.hpp"

namespace spectre::functions {
namespace {

// SQL's =, under which NaN equals nothing.
bool equal(const Value& left, const Value& right) {
  return left.kind == Kind::Float ? left.real == right.real : compare(left, right) == 0;
}

bool has_null(List list) { return std::ranges::any_of(list.items(), &Value::null); }

// NULLs go last.
bool precedes(const Value& left, const Value& right) {
  return left.null() || right.null() ? !left.null() : compare(left, right) < 0;
}

Value list_of(Args items, Arena& arena) {
  const std::span<Value> copy = arena.allocate<Value>(items.size());
  std::ranges::copy(items, copy.begin());
  return Value(List{copy.data(), copy.size()});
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
  const auto found = std::ranges::find_if(
      items, [&](const Value& item) { return !item.null() && equal(item, args[1]); });
  return Value(static_cast<int64_t>(found == items.end() ? 0 : found - items.begin() + 1));
}

Value list_contains(Args args, Arena& arena) {
  if (list_position(args, arena).integer != 0) return Value(true);
  return has_null(args[0].list) ? Value() : Value(false);
}

Value list_equal(Args args, Arena&) {
  const List left = args[0].list, right = args[1].list;
  if (left.size != right.size) return Value(false);
  for (size_t i = 0; i < left.size; ++i) {
    const Value &a = left.data[i], &b = right.data[i];
    if (!a.null() && !b.null() && !equal(a, b)) return Value(false);
  }
  return has_null(left) || has_null(right) ? Value() : Value(true);
}

Value list_compare(Args args, Arena&) {
  if (has_null(args[0].list) || has_null(args[1].list)) {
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

Value list_concat(Args args, Arena& arena) {
  std::vector<Value> items;
  for (const Value& part : args) {
    items.insert(items.end(), part.list.data, part.list.data + part.list.size);
  }
  return list_of(items, arena);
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

// (list, the name of a scalar function, its arguments after the first)
Value list_map(Args args, Arena& arena) {
  const ScalarFunction* const function = find_scalar_function(args[1].text);
  std::vector<Value> call(args.begin() + 1, args.end());
  const std::span<Value> results = arena.allocate<Value>(args[0].list.size);
  for (size_t i = 0; i < results.size(); ++i) {
    call[0] = args[0].list.data[i];
    if (!call[0].null()) results[i] = function->apply(call, arena);
    if (results[i].failed()) return results[i];
  }
  return Value(List{results.data(), results.size()});
}

constexpr ScalarFunction kListFunctions[] = {
    {"list_of", list_of, true},
    {"cardinality", [](Args a, Arena&) { return Value(static_cast<int64_t>(a[0].list.size)); }},
    {"element_at", element_at},
    {"subscript", subscript},
    {"list_position", list_position},
    {"list_contains", list_contains},
    {"list_equal", list_equal},
    {"list_compare", list_compare},
    {"list_join", list_join},
    {"list_concat", list_concat},
    {"list_without_nulls", list_without_nulls},
    {"list_map", list_map},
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
