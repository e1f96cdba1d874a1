// Lists as sets and as maps. A map is a list of pairs, and a pair is a list of two.
#include <unordered_set>
#include <vector>

#include "columns/packed.hpp"
#include "expr/functions/families.hpp"

namespace spectre::functions {
namespace {

// NULL is among the items that it can hold, and NaN is the same as NaN.
class ItemSet {
 public:
  explicit ItemSet(List list) : items_(list.items()) {
    if (items_.size() > kFewItems) hashed_.insert(items_.begin(), items_.end());
  }

  bool contains(const Value& value) const {
    if (!hashed_.empty()) return hashed_.contains(value);
    return std::ranges::any_of(items_, [&](const Value& item) { return IsSame()(item, value); });
  }

 private:
  static constexpr size_t kFewItems = 16;

  struct IsSame {
    bool operator()(const Value& a, const Value& b) const {
      return a.null() || b.null() ? a.null() == b.null() : compare(a, b) == 0;
    }
  };
  struct Hash {
    size_t operator()(const Value& value) const { return hash(value); }
  };

  Args items_;
  std::unordered_set<Value, Hash, IsSame> hashed_;
};

// (list, other list, whether to keep the items that the other has, or those that it lacks)
Value list_sifted(Args args, Arena& arena) {
  const ItemSet other(args[1].list);
  std::vector<Value> kept;
  for (const Value& item : args[0].list.items()) {
    if (other.contains(item) == args[2].boolean) kept.push_back(item);
  }
  return list_of(kept, arena);
}

Value lists_overlap(Args args, Arena&) {
  const Args left = args[0].list.items(), right = args[1].list.items();
  const ItemSet other(args[1].list);
  const auto is_shared = [&](const Value& item) { return !item.null() && other.contains(item); };
  if (std::ranges::any_of(left, is_shared)) return Value(true);
  const bool has_null = std::ranges::any_of(left, &Value::null) || other.contains(Value());
  return has_null && !left.empty() && !right.empty() ? Value() : Value(false);
}

// (list of lists, an index from 1): that item of each
Value list_column(Args args, Arena& arena) {
  const std::span<Value> items = arena.allocate<Value>(args[0].list.size);
  for (size_t at = 0; at < items.size(); ++at) {
    const Value& row = args[0].list.data[at];
    if (!row.null()) items[at] = row.list.data[args[1].integer - 1];
  }
  return Value(List{items.data(), items.size()});
}

// (list, list): their pairs. The shorter one is filled up with NULLs.
Value list_zip(Args args, Arena& arena) {
  const std::span<Value> rows =
      arena.allocate<Value>(std::max(args[0].list.size, args[1].list.size));
  for (size_t at = 0; at < rows.size(); ++at) {
    const auto item = [&](List list) { return at < list.size ? list.data[at] : Value(); };
    rows[at] = list_of(std::array{item(args[0].list), item(args[1].list)}, arena);
  }
  return Value(List{rows.data(), rows.size()});
}

// (map, key): the pair
Value map_entry(Args args, Arena&) {
  for (const Value& pair : args[0].list.items()) {
    if (!pair.list.data[0].null() && compare(pair.list.data[0], args[1]) == 0) return pair;
  }
  return {};
}

constexpr ScalarFunction kCollectionFunctions[] = {
    {"list_sifted", list_sifted},
    {"lists_overlap", lists_overlap},
    {"list_column", list_column},
    {"list_zip", list_zip},
    {"map_entry", map_entry},
    {"unpack", [](Args a, Arena& arena) { return unpack_nested(a[0].text, arena); }},
    {"is_in_set", [](Args a, Arena&) { return Value(is_in_set(a[1].text, a[0])); }},
    {"fail", [](Args a, Arena& arena) { return Value::failure(arena.copy(a[0].text).data()); }},
};

}  // namespace

Family collection_functions() { return kCollectionFunctions; }

}  // namespace spectre::functions
