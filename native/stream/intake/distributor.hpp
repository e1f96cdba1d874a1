// Hands rows to their keys.
#pragma once

#include "stream/key_set.hpp"
#include "stream/storage/row_order.hpp"

namespace spectre {

inline int64_t total_size(std::span<const Extent> rows) {
  int64_t total = 0;
  for (const Extent extent : rows) total += extent.size();
  return total;
}

class Distributor {
 public:
  Distributor(const StreamPlan& plan, KeySet& keys) : plan_(plan), order_(plan), keys_(keys) {}

  // For rows in order, none of which belongs before one that its key has.
  void distribute(const Store& source, std::span<const Extent> rows);
  // The same, for rows that are in the order of the first ORDER BY column only.
  void settle_ties_and_distribute(const Store& source, std::span<const Extent> rows);
  // For rows in any order. Those that belong before their key's last row go to `late`.
  void sort_and_distribute(const Store& source, Extent rows, std::vector<Row>& late);

 private:
  void group(const Store& source, std::span<const Extent> rows);
  void sort(std::span<Row> rows, const Store& source) const;
  void hand_out(const Store& source);
  std::span<Row> rows_of(const Key& key) {
    return {grouped_.data() + ends_[key.turn] - key.incoming, static_cast<size_t>(key.incoming)};
  }
  bool is_late(const Key& key, const Store& source, Row row) const;

  const StreamPlan& plan_;
  RowOrder order_;
  KeySet& keys_;
  std::vector<int32_t> turns_;  // Of each row's key.
  std::vector<Row> grouped_;
  std::vector<int64_t> ends_;  // In `grouped_`, by turn.
  std::vector<Extent> runs_;
};

}  // namespace spectre
