#include "bindings/stream.hpp"

#include "bindings/convert.hpp"
#include "bindings/forecast.hpp"

namespace spectre {
namespace {

class BoundQueryStream final : public BoundStream {
 public:
  BoundQueryStream(const Plan& plan, const StoredColumns& stored,
                   const ResultColumns& result_columns, bool clocked, bool windows_wait,
                   bool repairs, bool derives_columns, py::handle tuning, int workers,
                   const std::string& strategy)
      : BoundStream(tuning, workers, strategy), result_columns_(result_columns) {
    StreamOptions options = read_stream_options(stored, clocked, repairs, tuning);
    options.windows_wait = windows_wait;
    options.derives_columns = derives_columns;
    stream_.emplace(plan, std::move(options), read_accelerators(tuning), result_columns.all);
  }

  LiveStream& stream() override { return *stream_; }

  py::list pieces(py::handle watermark, py::handle horizon, bool closes) {
    return result_columns_.hand_over(advance(watermark, horizon, closes));
  }

  py::dict stats() const {
    const LiveQuery& query = stream_->query();
    py::dict stats;
    Stats::for_each_field(
        [&](const char* name, auto field) { stats[name] = query.stats().*field; });
    stats["strategy"] = query.decision().strategy;
    stats["workers"] = query.decision().workers;
    stats["reason"] = query.decision().reason;
    stats["keys"] = stream_->keyings().at(0).keys.table().resident().size();
    stats["rows_rerun"] = stream_->rows_rerun();
    return stats;
  }

 private:
  ResultColumns result_columns_;
  std::optional<LiveStream> stream_;
};

}  // namespace

StreamOptions read_stream_options(const StoredColumns& stored, bool clocked, bool repairs,
                                  py::handle tuning) {
  StreamOptions options{.stored = {},
                        .clocked = clocked,
                        .repairs = repairs,
                        .resident_keys = tuning.attr("resident_keys").cast<int64_t>(),
                        .few_windows = tuning.attr("few_windows").cast<int64_t>()};
  for (const auto& [field, kind, is_dictionary] : stored) {
    options.stored.push_back({field, static_cast<Kind>(kind), is_dictionary});
  }
  return options;
}

BoundStream::BoundStream(py::handle tuning, int workers, const std::string& strategy)
    : strategy_(strategy == "auto"         ? Strategy::Auto
                : strategy == "sequential" ? Strategy::Sequential
                                           : Strategy::Speculative),
      settings_(read_speculation_settings(tuning)),
      workers_(workers) {}

py::tuple BoundStream::stage(py::handle events) {
  const Events given(events);
  const LiveStream::Staged staged = [&] {
    const py::gil_scoped_release released;
    return stream().stage(given.batches);
  }();
  return py::make_tuple(to_python(staged.latest), staged.refused);
}

std::vector<Piece> BoundStream::advance(py::handle watermark, py::handle horizon, bool closes) {
  const Time until = closes ? kEndOfTime : to_time(watermark), since = to_time(horizon);
  const py::gil_scoped_release released;
  Team team(workers_, stream().renew_interrupt(check_signals));
  SkipReports* const skips = event_columns_ ? &skips_.emplace(event_columns_->all) : nullptr;
  return stream().advance(until, since, {team, strategy_, settings_, skips});
}

py::tuple BoundStream::take_skipped() {
  py::list reasons;
  for (const auto& [edition, reason] : skips_.value().reasons) {
    reasons.append(py::make_tuple(edition, py::bytes(reason)));
  }
  const py::list events = event_columns_->hand_over(std::move(skips_->events));
  skips_.reset();
  return py::make_tuple(events, reasons);
}

py::tuple BoundStream::save(const ResultColumns& result_columns, const std::string& scope) {
  LiveStream::Saved saved = [&] {
    const py::gil_scoped_release released;
    return stream().save(result_columns.all, scope == "all"     ? SavedScope::All
                                             : scope == "named" ? SavedScope::AllNamed
                                                                : SavedScope::Changed);
  }();
  SavedKeys& keys = saved.keys;
  return py::make_tuple(Bytes(std::move(keys.words)),
                        result_columns.hand_over(std::move(saved.rows)),
                        Bytes(std::move(keys.word_ends)), Bytes(std::move(keys.row_ends)),
                        Bytes(std::move(keys.alarms)), Bytes(std::move(keys.name_ends)),
                        Bytes(std::move(keys.names)));
}

void BoundStream::load(py::handle events, const py::bytes& arrivals, const py::bytes& words,
                       py::handle watermark, py::handle horizon, int64_t arrived) {
  stream().load(Events(events).batches, integers_in(arrivals), integers_in(words),
                to_time(watermark), to_time(horizon), arrived);
}

Time BoundStream::to_time(py::handle time) {
  if (time.is_none()) return kStartOfTime;
  if (stream().plan().has_real_clock()) return time_of(time.cast<double>());
  int overflow = 0;
  const int64_t narrow = PyLong_AsLongLongAndOverflow(time.ptr(), &overflow);
  if (PyErr_Occurred()) throw py::error_already_set();
  return overflow == 0 ? narrow : to_wide(time);
}

py::object BoundStream::to_python(Time time) {
  if (time == kStartOfTime || time == kEndOfTime) return py::none();
  if (stream().plan().has_real_clock()) return py::float_(real_of(time));
  if (const auto narrow = static_cast<int64_t>(time); narrow == time) return py::int_(narrow);
  return py::int_(static_cast<int64_t>(time >> 64)) << py::int_(64) |
         py::int_(static_cast<uint64_t>(time));
}

void bind_live_stream(py::module_& module) {
  py::class_<ResultColumns>(module, "ResultColumns")
      .def(py::init<const std::vector<std::tuple<int, int, int, bool>>&, py::object>());
  py::class_<BoundStream>(module, "LiveStream")
      .def("stage", &BoundStream::stage)
      .def("report_skipped_as", &BoundStream::report_skipped_as)
      .def("take_skipped", &BoundStream::take_skipped)
      .def("open_windows", [](BoundStream& own) { return own.stream().open_windows(); })
      .def("save", &BoundStream::save)
      .def("load", &BoundStream::load)
      .def("next_alarm", [](BoundStream& own) { return own.to_python(own.stream().next_alarm()); })
      .def("bytes", [](BoundStream& own) { return own.stream().bytes(); })
      .def("commit", [](BoundStream& own) { own.stream().commit(); })
      .def("roll_back", [](BoundStream& own) { own.stream().roll_back(); })
      .def("rows", [](BoundStream& own) { return own.stream().rows(); })
      .def("arrivals", [](BoundStream& own) { return Bytes(own.stream().arrivals()); });
  py::class_<BoundQueryStream, BoundStream>(module, "QueryStream")
      .def(py::init<const Plan&, const StoredColumns&, const ResultColumns&, bool, bool, bool, bool,
                    py::handle, int, const std::string&>())
      .def("advance", &BoundQueryStream::pieces)
      .def("stats", &BoundQueryStream::stats);
  bind_forecasts(module);
}

}  // namespace spectre
