// What goes into a live stream from Python, and what comes out.
#pragma once

#include <pybind11/stl.h>

#include <list>

#include "bindings/bytes.hpp"
#include "stream/intake/intake.hpp"
#include "stream/result_columns.hpp"

namespace spectre {

namespace py = pybind11;

struct ResultColumns {
  ResultColumns(const std::vector<std::tuple<int, int, int, bool>>& given, py::object exported)
      : schema(std::move(exported)),
        import_batch(py::module_::import("pyarrow").attr("RecordBatch").attr("_import_from_c")) {
    for (const auto& [measure, column, width, is_dictionary] : given) {
      all.push_back({measure, column, width, is_dictionary});
    }
  }

  // A capsule would bring its schema along, and pyarrow would parse that for every piece.
  py::list hand_over(std::vector<Piece> pieces) const {
    py::list handed;
    for (Piece& piece : pieces) {
      Released<ArrowArray> array;
      export_piece(piece, all, array);
      py::list others;
      for (size_t i = 0; i < all.size(); ++i) {
        if (all[i].width == 0) others.append(export_column(std::move(piece.columns[i])));
      }
      const py::object batch = import_batch(reinterpret_cast<uintptr_t>(&array), schema);
      handed.append(py::make_tuple(batch, others, piece.retracts));
    }
    return handed;
  }

  std::vector<ResultColumn> all;
  py::object schema, import_batch;
};

inline std::vector<int64_t> integers_in(std::string_view bytes) {
  std::vector<int64_t> integers(bytes.size() / sizeof(int64_t));
  std::copy_n(bytes.data(), integers.size() * 8, reinterpret_cast<char*>(integers.data()));
  return integers;
}

// A table, or a record batch, which is the quicker to export.
class Events {
 public:
  explicit Events(py::handle events) {
    if (py::hasattr(events, "__arrow_c_array__")) {
      capsules_ = events.attr("__arrow_c_array__")();
      batches = {py::capsule(capsules_[0]).get_pointer<ArrowSchema>(),
                 {py::capsule(capsules_[1]).get_pointer<ArrowArray>()}};
      return;
    }
    const py::capsule capsule = events.attr("__arrow_c_stream__")();
    ArrowArrayStream& stream = *capsule.get_pointer<ArrowArrayStream>();
    require_success(stream.get_schema(&stream, &schema_), stream);
    batches.schema = &schema_;
    for (;;) {
      Released<ArrowArray>& array = arrays_.emplace_back();
      require_success(stream.get_next(&stream, &array), stream);
      if (!array.release) return;
      batches.arrays.push_back(&array);
    }
  }

  Batches batches;

 private:
  py::tuple capsules_;
  Released<ArrowSchema> schema_;
  std::list<Released<ArrowArray>> arrays_;
};

}  // namespace spectre
