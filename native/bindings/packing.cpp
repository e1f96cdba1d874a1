#include "bindings/packing.hpp"

#include "bindings/batch.hpp"
#include "bindings/bytes.hpp"
#include "columns/packed.hpp"
#include "expr/functions/json/tape.hpp"

namespace py = pybind11;

namespace spectre {

void bind_packing(py::module_& module) {
  module.def("pack_nested", [](py::handle shape, const py::list& given) {
    const ValueShape own = read_shape(shape);
    std::vector<Column> columns;
    for (const py::handle column : given) columns.push_back(read_column(column));
    PackedColumn packed = without_gil(1, [&](Team&) { return pack_nested(own, columns); });
    return py::make_tuple(Bytes(std::move(packed.offsets)), Bytes(std::move(packed.bytes)));
  });
  module.def("pack_json", [](py::handle given) -> py::object {
    const Column texts = read_column(given);
    auto packed = without_gil(1, [&](Team&) { return functions::json::parse_column(texts); });
    if (!packed) return py::none();
    return py::make_tuple(Bytes(std::move(packed->offsets)), Bytes(std::move(packed->bytes)));
  });
  module.def("pack_set",
             [](py::handle members) { return py::bytes(pack_set(read_column(members))); });
}

}  // namespace spectre
