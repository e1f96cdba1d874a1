#include "stream/result_columns.hpp"

#include <deque>

#include "support/interner.hpp"

namespace spectre {
namespace {

bool is_present(const ColumnBuilder& column, int64_t index) {
  return (column.validity[word_of(index)] & bit_of(index)) != 0;
}

template <class T>
T item(const ColumnBuilder& column, int64_t index) {
  T value;
  std::memcpy(&value, column.values.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <class RowAt>
ColumnBuilder fetch(const Cells& cells, int64_t size, RowAt row_at) {
  const Kind kind = cells.kind();
  ColumnBuilder fetched(ValueShape{kind});
  fetched.values.reserve(size * 8);
  if (kind == Kind::Text) fetched.offsets.reserve(size + 1);
  for (int64_t i = 0; i < size; ++i) {
    const Row row = row_at(i);
    fetched.append(row == kNoRow ? Value() : cells.at(row));
  }
  return fetched;
}

ColumnBuilder fetch(const Cells& cells, ColumnBuilder rows) {
  if (rows.items) {
    *rows.items = fetch(cells, std::move(*rows.items));
    return rows;
  }
  return fetch(cells, rows.size,
               [&](int64_t i) { return is_present(rows, i) ? item<Row>(rows, i) : kNoRow; });
}

// What an exported array points to. A child may be moved out, and so owns itself.
struct Exported {
  std::vector<Mask> validity;
  std::vector<uint8_t> values, offsets;
  std::vector<const void*> buffers;
  std::deque<Released<ArrowArray>> parts;
  std::vector<ArrowArray*> children;
};

Exported& begin_export(int64_t size, ArrowArray& out) {
  auto own = std::make_unique<Exported>();
  out = {};
  out.length = size;
  out.release = [](ArrowArray* array) {
    std::default_delete<Exported>()(static_cast<Exported*>(array->private_data));
    array->release = nullptr;
  };
  out.private_data = own.get();
  return *own.release();
}

// The machine is little-endian, and the values came from this width.
std::vector<uint8_t> narrowed(const void* values, int64_t size, size_t from, size_t to) {
  std::vector<uint8_t> narrow(size * to);
  for (int64_t i = 0; i < size; ++i) {
    std::memcpy(&narrow[i * to], static_cast<const char*>(values) + i * from, to);
  }
  return narrow;
}

// Leaves the distinct texts in `entries`.
std::vector<uint8_t> encode(const ColumnBuilder& texts, ColumnBuilder& entries) {
  Interner<std::string_view> seen;
  std::vector<uint8_t> indices(texts.size * sizeof(uint32_t));
  for (int64_t i = 0; i < texts.size; ++i) {
    if (!is_present(texts, i)) continue;
    const std::string_view text(
        reinterpret_cast<const char*>(texts.values.data()) + texts.offsets[i],
        texts.offsets[i + 1] - texts.offsets[i]);
    const uint32_t index = seen.intern(text);
    if (index == entries.size) entries.append(Value(text));
    std::memcpy(&indices[i * sizeof index], &index, sizeof index);
  }
  return indices;
}

void export_column(ColumnBuilder& column, size_t width, bool is_dictionary, ArrowArray& out) {
  Exported& own = begin_export(column.size, out);
  if (is_dictionary) {
    ColumnBuilder entries(ValueShape{column.kind});
    own.values = encode(column, entries);
    export_column(entries, width, false, *(out.dictionary = &own.parts.emplace_back()));
  } else if (column.kind == Kind::Text) {
    if (width == 4 && column.offsets.back() > std::numeric_limits<int32_t>::max()) {
      throw DataError("one push gives over 2 GiB of a text column; use large_string", kNoRow);
    }
    own.offsets = narrowed(column.offsets.data(), column.size + 1, 8, width);
    own.values = std::move(column.values);
  } else if (column.kind == Kind::Bool || width == width_of(column.kind)) {
    own.values = std::move(column.values);
  } else if (column.kind == Kind::Float) {
    std::vector<float> floats(column.size);
    for (int64_t i = 0; i < column.size; ++i)
      floats[i] = static_cast<float>(item<double>(column, i));
    own.values = narrowed(floats.data(), column.size, width, width);
  } else {
    own.values = narrowed(column.values.data(), column.size, width_of(column.kind), width);
  }
  own.values.reserve(1);  // Arrow takes null for a missing buffer.
  own.validity = std::move(column.validity);
  own.buffers = {column.null_count > 0 ? own.validity.data() : nullptr, own.values.data()};
  if (!own.offsets.empty()) own.buffers.insert(own.buffers.begin() + 1, own.offsets.data());
  out.null_count = column.null_count;
  out.n_buffers = std::ssize(own.buffers);
  out.buffers = own.buffers.data();
}

}  // namespace

Piece fetch_result_columns(OutputBatch batch, const Store& store,
                           std::span<const ResultColumn> wanted) {
  Piece piece{std::ssize(batch.rows), {}};
  piece.columns.reserve(wanted.size());
  for (const ResultColumn& each : wanted) {
    if (each.column == ResultColumn::kNone) {
      piece.columns.push_back(std::move(batch.columns[each.measure]));
      continue;
    }
    const Cells& cells =
        store[each.column == ResultColumn::kArrival ? store.width() - 1 : each.column];
    piece.columns.push_back(each.measure == ResultColumn::kNone
                                ? fetch(cells, piece.rows, [&](int64_t i) { return batch.rows[i]; })
                                : fetch(cells, std::move(batch.columns[each.measure])));
  }
  return piece;
}

void export_piece(Piece& piece, std::span<const ResultColumn> wanted, ArrowArray& out) {
  Exported& own = begin_export(piece.rows, out);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].width == 0) continue;
    own.children.push_back(&own.parts.emplace_back());
    export_column(piece.columns[i], wanted[i].width, wanted[i].is_dictionary, own.parts.back());
  }
  own.buffers = {nullptr};
  out.n_buffers = 1;
  out.buffers = own.buffers.data();
  out.n_children = std::ssize(own.children);
  out.children = own.children.data();
}

}  // namespace spectre
