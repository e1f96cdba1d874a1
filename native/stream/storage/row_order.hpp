// ORDER BY, on stored rows.
#pragma once

#include "stream/storage/store.hpp"
#include "stream/stream_plan.hpp"

namespace spectre {

class RowOrder {
 public:
  explicit RowOrder(const StreamPlan& plan) : keys_(plan.plan.order_by) {}

  // NULL and NaN lie at an end of time.
  Time time(const Store& store, Row row) const;
  int compare(const Store& left, Row a, const Store& right, Row b) const;
  // Whether no row that is yet to come can belong before one of this time.
  bool is_due(Time time, Time watermark) const {
    return keys_.size() == 1 || watermark == kEndOfTime ? time <= watermark : time < watermark;
  }

  // Cuts `rows` into the fewest stretches that are each in order.
  void find_runs(const Store& store, Extent rows, std::vector<Extent>& runs) const;

 private:
  Mask descents(const Store& store, Row first, int count) const;

  std::span<const SortKey> keys_;
};

// The first row of `rows` for which `is_before` fails, in time logarithmic in its distance.
template <class IsBefore>
Row end_of_prefix(Extent rows, IsBefore is_before) {
  int64_t stride = 1;
  for (; stride <= rows.size() && is_before(rows.begin + stride - 1); stride *= 2) {
    rows.begin += stride;
  }
  for (rows.end = std::min(rows.end, rows.begin + stride - 1); rows.size() > 0;) {
    const Row middle = rows.begin + rows.size() / 2;
    is_before(middle) ? rows.begin = middle + 1 : rows.end = middle;
  }
  return rows.begin;
}

}  // namespace spectre
