// Lists, maps and structs as bytes, so that whatever holds or moves a text can do so with them.
//
// Each of them unpacks to a List: a struct to its fields, and a map to its pairs. The bytes never
// leave the process.
#pragma once

#include "columns/arena.hpp"
#include "columns/column.hpp"
#include "support/byte_writer.hpp"

namespace spectre {

struct PackedColumn {
  std::vector<char> bytes;
  std::vector<int64_t> offsets = {0};
};

// `write(row, out)` is called for each row in turn.
PackedColumn pack_rows(int64_t rows, auto write) {
  constexpr Row kSampledRows = 4096;
  constexpr size_t kMostReserved = 64 << 20;
  PackedColumn packed;
  packed.offsets.reserve(rows + 1);
  ByteWriter out;
  for (Row row = 0; row < rows; ++row) {
    if (row == kSampledRows)
      out.reserve(std::min<size_t>(out.size() * rows / row * 9 / 8, kMostReserved));
    write(row, out);
    packed.offsets.push_back(static_cast<int64_t>(out.size()));
  }
  packed.bytes = std::move(out).release();
  return packed;
}

// `columns` has one for each node of the shape, parents first. That of a list has its lengths, and
// that of a struct is only tested for NULL. A child has no entries for a parent that is NULL.
PackedColumn pack_nested(const ValueShape& shape, std::span<const Column> columns);
// Texts point into `bytes`.
Value unpack_nested(std::string_view bytes, Arena& arena);

// A hash table of a column's integers or texts, without its NULLs.
std::string pack_set(const Column& members);
bool is_in_set(std::string_view set, const Value& value);

}  // namespace spectre
