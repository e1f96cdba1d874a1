// Hands the events that a watermark releases to each keying of a rule set.
//
// The buffer orders them by time alone. Those at the watermark are due where ORDER BY has no other
// column, but not where it has, and a rule of that kind may yet be added. So they stay in the
// buffer.
#pragma once

#include "stream/intake/reorder_buffer.hpp"
#include "stream/keying.hpp"

namespace spectre {

// The first `ties` events of the buffer lay at the last watermark. Returns how many lie at this
// one.
inline int64_t dispatch(ReorderBuffer& buffer, Time watermark, int64_t ties, Keyings& keyings) {
  const std::span<const Extent> passed = buffer.release(watermark - (watermark != kEndOfTime));
  const std::vector<Extent> tied = buffer.held_at(watermark);
  std::vector<Extent> due;
  for (const std::span<const Extent> list : {passed, std::span(tied)}) {
    for (Extent rows : list) {
      const int64_t given = std::min(ties, rows.size());
      ties -= given;
      if (given < rows.size()) due.push_back({rows.begin + given, rows.end});
    }
  }
  for (auto& [number, keying] : keyings) {
    if (keying.plan.plan.order_by.size() == 1) {
      keying.distributor.distribute(buffer.store(), due);
    } else {
      keying.distributor.settle_ties_and_distribute(buffer.store(), passed);
    }
  }
  return total_size(tied);
}

}  // namespace spectre
