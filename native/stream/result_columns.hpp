// The columns of a stream's result, and their way out through the Arrow C data interface.
#pragma once

#include "columns/arrow.hpp"
#include "output/writer.hpp"
#include "stream/storage/store.hpp"

namespace spectre {

struct ResultColumn {
  static constexpr int kNone = -1;
  static constexpr int kArrival = -2;

  int measure = kNone;  // Without one, the output's own row.
  int column = kNone;   // With one, the measure gives rows, or lists of them, to fetch from it.
  // The bytes of a value, or of a text's offset. With 0 the caller converts the column itself.
  int width = 0;
  bool is_dictionary = false;  // With 32-bit indices.
};

struct Piece {
  int64_t rows = 0;
  std::vector<ColumnBuilder> columns;  // By ResultColumn.
  bool retracts = false;
  uint32_t edition = 0;  // Under a rule set, that which found them ...
  int64_t matches = 0;   // ... in so many matches.
};

Piece fetch_result_columns(OutputBatch batch, const Store& store,
                           std::span<const ResultColumn> wanted);

// Moves the columns that have a width into `out`, a struct array.
void export_piece(Piece& piece, std::span<const ResultColumn> wanted, ArrowArray& out);

}  // namespace spectre
