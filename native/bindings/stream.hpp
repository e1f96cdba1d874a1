// Live streams, for Python.
#pragma once

#include "bindings/host.hpp"
#include "bindings/stream_io.hpp"
#include "stream/live_stream.hpp"

namespace spectre {

// A field of the batches, a kind, and whether it is a dictionary.
using StoredColumns = std::vector<std::tuple<int, int, bool>>;

StreamOptions read_stream_options(const StoredColumns& stored, bool clocked, bool repairs,
                                  py::handle tuning);

// What the streams of a query and of a rule set have in common.
class BoundStream {
 public:
  BoundStream(py::handle tuning, int workers, const std::string& strategy);
  virtual ~BoundStream() = default;

  virtual LiveStream& stream() = 0;

  py::tuple stage(py::handle events);
  std::vector<Piece> advance(py::handle watermark, py::handle horizon, bool closes);
  py::tuple save(const ResultColumns& result_columns);
  void load(py::handle events, const py::bytes& arrivals, const py::bytes& words,
            py::handle watermark, py::handle horizon, int64_t arrived);

  Time to_time(py::handle time);
  py::object to_python(Time time);

 private:
  Strategy strategy_;
  SpeculationSettings settings_;
  int workers_;
};

void bind_live_stream(py::module_& module);
void bind_rule_stream(py::module_& module);

}  // namespace spectre
