// The core's buffers, as Python reads them.
#pragma once

#include <pybind11/pybind11.h>

#include "output/column_builder.hpp"

namespace spectre {

// Memory that Python reads through the buffer protocol.
struct Bytes {
  template <class T>
  explicit Bytes(std::vector<T>&& items) : size(std::ssize(items) * sizeof(T)) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(items));
    if (kept->empty()) *kept = std::vector<T>(1);  // Arrow takes null for a missing buffer.
    data = std::shared_ptr<void>(kept, kept->data());
  }

  pybind11::ssize_t size;
  std::shared_ptr<void> data;
};

inline pybind11::tuple export_column(ColumnBuilder&& column) {
  pybind11::list parts;
  if (column.items) parts.append(export_column(std::move(*column.items)));
  for (ColumnBuilder& field : column.fields) parts.append(export_column(std::move(field)));
  return pybind11::make_tuple(column.size, column.null_count, Bytes(std::move(column.validity)),
                              Bytes(std::move(column.values)), Bytes(std::move(column.offsets)),
                              parts);
}

}  // namespace spectre
