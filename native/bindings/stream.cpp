#include "bindings/stream.hpp"

#include <pybind11/stl.h>

#include <list>

#include "bindings/bytes.hpp"
#include "bindings/convert.hpp"
#include "bindings/host.hpp"
#include "stream/live_stream.hpp"

namespace py = pybind11;

namespace spectre {
namespace {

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

std::vector<int64_t> integers_in(std::string_view bytes) {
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

class BoundStream {
 public:
  BoundStream(const Plan& plan, const std::vector<std::tuple<int, int, bool>>& stored,
              const ResultColumns& result_columns, bool clocked, bool windows_wait, bool repairs,
              bool derives_columns, const std::string& strategy, py::handle tuning, int workers)
      : result_columns_(result_columns),
        strategy_(strategy == "auto"         ? Strategy::Auto
                  : strategy == "sequential" ? Strategy::Sequential
                                             : Strategy::Speculative),
        settings_(read_speculation_settings(tuning)),
        workers_(workers),
        stream_(plan,
                {columns_of(stored), clocked, windows_wait, repairs, derives_columns,
                 tuning.attr("resident_keys").cast<int64_t>(),
                 tuning.attr("few_windows").cast<int64_t>()},
                read_accelerators(tuning), result_columns.all) {}

  py::tuple stage(py::handle events) {
    const Events given(events);
    const LiveStream::Staged staged = [&] {
      const py::gil_scoped_release released;
      return stream_.stage(given.batches);
    }();
    return py::make_tuple(to_python(staged.latest), staged.refused);
  }

  py::list advance(py::handle watermark, py::handle horizon, bool closes) {
    const Time until = closes ? kEndOfTime : to_time(watermark), since = to_time(horizon);
    return result_columns_.hand_over([&] {
      const py::gil_scoped_release released;
      Team team(workers_, stream_.renew_interrupt(check_signals));
      return stream_.advance(until, since, {team, strategy_, settings_});
    }());
  }

  py::tuple save(const ResultColumns& result_columns) const {
    LiveStream::Saved saved = stream_.save(result_columns.all);
    SavedKeys& keys = saved.keys;
    return py::make_tuple(Bytes(std::move(keys.words)),
                          result_columns.hand_over(std::move(saved.rows)),
                          Bytes(std::move(keys.word_ends)), Bytes(std::move(keys.row_ends)),
                          Bytes(std::move(keys.alarms)));
  }

  void load(py::handle events, const py::bytes& arrivals, const py::bytes& words,
            py::handle watermark, py::handle horizon, int64_t arrived) {
    stream_.load(Events(events).batches, integers_in(arrivals), integers_in(words),
                 to_time(watermark), to_time(horizon), arrived);
  }

  py::dict stats() const {
    const LiveQuery& query = stream_.keys().query();
    py::dict stats;
    Stats::for_each_field(
        [&](const char* name, auto field) { stats[name] = query.stats().*field; });
    stats["strategy"] = query.decision().strategy;
    stats["workers"] = query.decision().workers;
    stats["reason"] = query.decision().reason;
    stats["keys"] = stream_.keys().table().resident().size();
    stats["rows_rerun"] = stream_.rows_rerun();
    return stats;
  }

  py::object next_alarm() const { return to_python(stream_.next_alarm()); }
  LiveStream* operator->() { return &stream_; }

 private:
  static std::vector<StreamOptions::Stored> columns_of(
      const std::vector<std::tuple<int, int, bool>>& stored) {
    std::vector<StreamOptions::Stored> columns;
    for (const auto& [field, kind, is_dictionary] : stored) {
      columns.push_back({field, static_cast<Kind>(kind), is_dictionary});
    }
    return columns;
  }

  Time to_time(py::handle time) const {
    if (time.is_none()) return kStartOfTime;
    if (stream_.plan().has_real_clock()) return time_of(time.cast<double>());
    int overflow = 0;
    const int64_t narrow = PyLong_AsLongLongAndOverflow(time.ptr(), &overflow);
    if (PyErr_Occurred()) throw py::error_already_set();
    return overflow == 0 ? narrow : to_wide(time);
  }

  py::object to_python(Time time) const {
    if (time == kStartOfTime || time == kEndOfTime) return py::none();
    if (stream_.plan().has_real_clock()) return py::float_(real_of(time));
    if (const auto narrow = static_cast<int64_t>(time); narrow == time) return py::int_(narrow);
    return py::int_(static_cast<int64_t>(time >> 64)) << py::int_(64) |
           py::int_(static_cast<uint64_t>(time));
  }

  ResultColumns result_columns_;
  Strategy strategy_;
  SpeculationSettings settings_;
  int workers_;
  LiveStream stream_;
};

}  // namespace

void bind_live_stream(py::module_& module) {
  py::class_<ResultColumns>(module, "ResultColumns")
      .def(py::init<const std::vector<std::tuple<int, int, int, bool>>&, py::object>());
  py::class_<BoundStream>(module, "LiveStream")
      .def(py::init<const Plan&, const std::vector<std::tuple<int, int, bool>>&,
                    const ResultColumns&, bool, bool, bool, bool, const std::string&, py::handle,
                    int>())
      .def("stage", &BoundStream::stage)
      .def("advance", &BoundStream::advance)
      .def("save", &BoundStream::save)
      .def("load", &BoundStream::load)
      .def("stats", &BoundStream::stats)
      .def("next_alarm", &BoundStream::next_alarm)
      .def("bytes", [](BoundStream& stream) { return stream->bytes(); })
      .def("commit", [](BoundStream& stream) { stream->commit(); })
      .def("roll_back", [](BoundStream& stream) { stream->roll_back(); })
      .def("rows", [](BoundStream& stream) { return stream->rows(); })
      .def("arrivals", [](BoundStream& stream) { return Bytes(stream->arrivals()); });
}

}  // namespace spectre
