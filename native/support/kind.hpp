// The machine representations that every SQL type maps to.
#pragma once

#include <cstdint>
#include <vector>

namespace spectre {

__extension__ typedef __int128 Wide;

// A position in the partitioned and ordered input.
using Row = int64_t;
// A row of a table that had to be reordered. Wider ones would double the memory that this takes.
using RowIndex = uint32_t;
inline constexpr Row kNoRow = -1;

enum class Kind : uint8_t { Bool, Int, Float, Wide, Text, List };

// A kind, and what is inside a List: the items' shape, or that of each field of a struct.
struct ValueShape {
  Kind kind;
  std::vector<ValueShape> parts = {};
  bool is_struct = false;
};

}  // namespace spectre
