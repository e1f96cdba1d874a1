#pragma once

#include <algorithm>

#include "support/bits.hpp"

namespace spectre {

// The first row in [from, to) that is not `before`, in time logarithmic in its distance from
// `hint`.
template <class Before>
Row gallop(Row from, Row to, Row hint, Before before) {
  if (from < hint && hint <= to && before(hint - 1)) from = hint;
  for (int64_t stride = 1; from < to; stride *= 2) {
    const Row probe = std::min(to, from + stride) - 1;
    if (!before(probe)) {
      to = probe;
      break;
    }
    from = probe + 1;
  }
  while (from < to) {
    const Row middle = from + (to - from) / 2;
    before(middle) ? from = middle + 1 : to = middle;
  }
  return from;
}

}  // namespace spectre
