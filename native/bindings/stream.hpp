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
  int workers() const { return workers_; }

  py::tuple stage(py::handle events);
  std::vector<Piece> advance(py::handle watermark, py::handle horizon, bool closes);
  // Of the last `advance`.
  py::tuple take_skipped();
  py::tuple save(const ResultColumns& result_columns, const std::string& scope);
  void load(py::handle events, const py::bytes& arrivals, const py::bytes& words,
            py::handle watermark, py::handle horizon, int64_t arrived);

  // A stream whose plans skip errors must be told, before its first push.
  void report_skipped_as(const ResultColumns& event_columns) { event_columns_ = event_columns; }

  Time to_time(py::handle time);
  py::object to_python(Time time);

 private:
  Strategy strategy_;
  SpeculationSettings settings_;
  int workers_;
  std::optional<ResultColumns> event_columns_;
  std::optional<SkipReports> skips_;
};

void bind_live_stream(py::module_& module);
void bind_rule_stream(py::module_& module);

}  // namespace spectre
