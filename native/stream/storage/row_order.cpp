#include "stream/storage/row_order.hpp"

#include "columns/kernels.hpp"

namespace spectre {
namespace {

int compare_cells(const SortKey& key, const Value& a, const Value& b) {
  if (a.null() || b.null()) return key.nulls_first ? b.null() - a.null() : a.null() - b.null();
  return key.descending ? compare(b, a) : compare(a, b);
}

// A text's first bytes, as a number. Unequal heads order as their texts do.
int64_t head_of(std::string_view text) {
  static_assert(TextPool::kReadable >= sizeof(uint64_t));
  uint64_t head;
  std::memcpy(&head, text.data(), sizeof head);
  const uint64_t kept = ~(kAll >> 8 * std::min<size_t>(text.size(), 7));
  return static_cast<int64_t>((__builtin_bswap64(head) & kept) >> 1);
}

}  // namespace

Time RowOrder::time(const Store& store, Row row) const {
  const Value value = store[keys_[0].column].at(row);
  if (value.null()) return keys_[0].nulls_first ? kStartOfTime : kEndOfTime;
  return value.kind == Kind::Int     ? value.integer
         : value.kind == Kind::Float ? time_of(value.real)
                                     : value.wide;
}

int RowOrder::compare(const Store& left, Row a, const Store& right, Row b) const {
  for (const SortKey& key : keys_) {
    const int order = compare_cells(key, left[key.column].at(a), right[key.column].at(b));
    if (order != 0) return order;
  }
  return 0;
}

// The rows of a block that belong before their predecessors.
Mask RowOrder::descents(const Store& store, Row first, int count) const {
  const auto& kernels = select_kernels(true).compare_integers;
  const auto less = kernels[static_cast<int>(Comparison::Less)];
  Mask found = 0, tied = first_lanes(count);
  for (const SortKey& key : keys_) {
    if (tied == 0) break;
    const Cells& cells = store[key.column];
    const bool is_text = cells.kind() == Kind::Text;
    if (count == kLanes && !cells.may_have_nulls() && (is_text || cells.kind() == Kind::Int)) {
      int64_t heads[kLanes + 1];
      const auto* texts = cells.as<std::string_view>() + first - 1;
      for (int i = 0; is_text && i <= kLanes; ++i) heads[i] = head_of(texts[i]);
      const int64_t* previous = is_text ? heads : cells.as<int64_t>() + first - 1;
      const Mask falls = less(previous + 1, previous), rises = less(previous, previous + 1);
      found |= tied & (key.descending ? rises : falls);
      tied &= ~(falls | rises);
      if (!is_text) continue;
    }
    for_each_lane(tied, [&](int lane) {
      const int order = compare_cells(key, cells.at(first + lane), cells.at(first + lane - 1));
      if (order != 0) tied &= ~bit_of(lane);
      if (order < 0) found |= bit_of(lane);
    });
  }
  return found;
}

void RowOrder::find_runs(const Store& store, Extent rows, std::vector<Extent>& runs) const {
  if (rows.size() == 0) return;
  runs.push_back(rows);
  for (Row first = rows.begin + 1; first < rows.end; first += kLanes) {
    const int count = static_cast<int>(std::min<int64_t>(kLanes, rows.end - first));
    for_each_lane(descents(store, first, count), [&](int lane) {
      runs.back().end = first + lane;
      runs.push_back({first + lane, rows.end});
    });
  }
}

}  // namespace spectre
