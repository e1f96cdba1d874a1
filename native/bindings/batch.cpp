#include "bindings/batch.hpp"

#include "bindings/bytes.hpp"
#include "columns/arrow.hpp"

namespace py = pybind11;

namespace spectre {

// Chunk by chunk, since a ChunkedArray is an Arrow stream only from pyarrow 16 on.
Column read_column(py::handle column) {
  std::vector<py::capsule> owners;
  std::vector<ArrowArray*> chunks;
  for (const py::handle chunk : column.attr("chunks")) {
    const py::tuple exported = chunk.attr("__arrow_c_array__")();
    chunks.push_back(owners.emplace_back(exported[1]).get_pointer<ArrowArray>());
  }
  const py::capsule schema = column.attr("type").attr("__arrow_c_schema__")();
  return import_column(*schema.get_pointer<ArrowSchema>(), chunks);
}

Table read_table(const py::list& columns, int64_t rows, int64_t offset, bool open) {
  Table table;
  table.rows = rows;
  table.offset = offset;
  table.open = open;
  for (const py::handle column : columns) {
    table.columns.push_back(read_column(column));
    if (table.columns.back().size() != rows) throw py::value_error("a column has the wrong length");
  }
  return table;
}

py::list export_batches(std::vector<OutputBatch> batches) {
  py::list exported;
  for (OutputBatch& batch : batches) {
    py::list columns;
    for (ColumnBuilder& column : batch.columns) columns.append(export_column(std::move(column)));
    exported.append(py::make_tuple(Bytes(std::move(batch.rows)), columns));
  }
  return exported;
}

py::dict export_counters(const Stats& stats, const Decision& decision) {
  py::dict counters;
  Stats::for_each_field([&](const char* name, auto field) { counters[name] = stats.*field; });
  counters["strategy"] = decision.strategy;
  counters["workers"] = decision.workers;
  counters["reason"] = decision.reason;
  return counters;
}

}  // namespace spectre
