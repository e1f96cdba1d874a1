// The extension module spectre._core. Its interface is described in spectre/_core.pyi.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/bytes.hpp"
#include "bindings/convert.hpp"
#include "bindings/host.hpp"
#include "bindings/stream.hpp"
#include "columns/arrow.hpp"
#include "output/measures.hpp"
#include "output/unmatched.hpp"
#include "run/driver.hpp"
#include "speculate/markov_model.hpp"

namespace py = pybind11;

namespace spectre {
namespace {

// Runs `work(team)` without the GIL, which is taken now and then to let Python see Ctrl-C.
template <class Work>
auto without_gil(int workers, Work work) {
  const py::gil_scoped_release released;
  Interrupt interrupt(check_signals);
  Team team(workers, interrupt);
  return work(team);
}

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

std::unique_ptr<PreparedAlone> prepare(const Plan& plan, const py::list& columns, int64_t rows,
                                       int64_t offset, bool open, py::handle tuning, int workers) {
  Table table;
  table.rows = rows;
  table.offset = offset;
  table.open = open;
  for (const py::handle column : columns) {
    table.columns.push_back(read_column(column));
    if (table.columns.back().size() != rows) throw py::value_error("a column has the wrong length");
  }
  const Accelerators accelerators = read_accelerators(tuning);
  return without_gil(workers, [&](Team& team) {
    return std::make_unique<PreparedAlone>(plan, std::move(table), accelerators, team);
  });
}

Findings match(const PreparedAlone& prepared, Row begin, Row end, const py::bytes& consumed,
               Row next_start, int64_t matches, Row covered_until, const std::string& strategy,
               py::handle tuning, int workers) {
  const std::string_view packed = consumed;
  Seam entry{std::vector<Row>(packed.size() / sizeof(Row)), {next_start, matches}, covered_until};
  std::copy_n(packed.data(), entry.consumed.size() * sizeof(Row),
              reinterpret_cast<char*>(entry.consumed.data()));
  const Extent all{0, prepared.table.rows};
  if (begin < 0 || begin > end || end > all.end ||
      !std::ranges::all_of(entry.consumed, [&](Row row) { return all.contains(row); })) {
    throw py::index_error("a range or its seam lies outside the table");
  }
  const Strategy chosen = strategy == "auto"         ? Strategy::Auto
                          : strategy == "sequential" ? Strategy::Sequential
                                                     : Strategy::Speculative;
  const SpeculationSettings settings = read_speculation_settings(tuning);
  const double patience = tuning.attr("patience").cast<double>();
  return without_gil(workers, [&](Team& team) {
    team.interrupt().time_out_after(patience);
    return find_matches(prepared, {begin, end}, entry, chosen, settings, team);
  });
}

py::list measure(const PreparedAlone& prepared, const Findings& findings, int64_t matches_before,
                 int workers) {
  std::vector<OutputBatch> batches = without_gil(workers, [&](Team& team) {
    return compute_measures(prepared, findings.pieces, matches_before, team);
  });
  py::list exported;
  for (OutputBatch& batch : batches) {
    py::list columns;
    for (ColumnBuilder& column : batch.columns) columns.append(export_column(std::move(column)));
    exported.append(py::make_tuple(Bytes(std::move(batch.rows)), columns));
  }
  return exported;
}

py::tuple export_gate(const PreparedAlone& prepared, size_t condition) {
  const Condition& chosen = prepared.conditions.at(condition);
  const Word words = words_for(prepared.table.rows);
  return py::make_tuple(Bytes(std::vector<Mask>(chosen.filter, chosen.filter + words)),
                        chosen.doubt != nullptr);
}

py::tuple export_arrangement(const PreparedAlone& prepared) {
  const Table& table = prepared.table;
  const RowIndex* order = table.order.data();
  return py::make_tuple(Bytes(std::vector<Row>(order, order + (table.order ? table.rows : 0))),
                        Bytes(std::vector(table.bounds)));
}

py::dict export_stats(const Findings& findings) {
  py::dict stats;
  Stats::for_each_field([&](const char* name, auto field) { stats[name] = findings.stats.*field; });
  stats["strategy"] = findings.decision.strategy;
  stats["workers"] = findings.decision.workers;
  stats["reason"] = findings.decision.reason;
  return stats;
}

py::tuple export_exit(const Findings& findings) {
  const Seam& exit = findings.exit;
  return py::make_tuple(Bytes(std::vector(exit.consumed)), exit.carry.next_start,
                        exit.carry.matches, exit.covered_until, findings.is_blocked);
}

std::optional<Row> last_matched_row(const Findings& findings) {
  for (auto piece = findings.pieces.rbegin(); piece != findings.pieces.rend(); ++piece) {
    for (size_t match = piece->size(); match-- > 0;) {
      const std::span<const Span> spans = piece->spans(match);
      if (spans.empty()) return std::nullopt;
      if (!is_unmatched(spans)) return spans.back().last();
    }
  }
  return std::nullopt;
}

// A message may quote bytes of the input that are not UTF-8.
py::object to_text(const std::string& bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "replace");
}

void translate_error(std::exception_ptr thrown) {
  const auto raise = [](const char* type, auto... arguments) {
    try {
      py::object error = py::module_::import("spectre.errors").attr(type)(arguments...);
      if (error.attr("message").attr("startswith")(kTicketMark).template cast<bool>()) {
        error = py::module_::import("spectre.language.user.failures").attr("redeem")(error);
      }
      py::set_error(py::type::of(error), error);
    } catch (py::error_already_set& signalled) {  // Running Python code delivers a pending Ctrl-C.
      signalled.restore();
    }
  };
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    raise("DataError", to_text(error.what()), py::none(),
          error.row == kNoRow ? std::nullopt : std::optional(error.row + 1),
          error.column.empty() ? std::nullopt : std::optional(error.column));
  } catch (const LimitError& error) {
    raise("LimitError", error.text(), error.limit);
  } catch (const Interrupt::TimedOut&) {
    py::set_error(PyExc_TimeoutError, "the search ran out of time");
  }
}

void bind_markov_model(py::module_& module) {
  using Triple = std::tuple<int64_t, int64_t, int64_t>;
  py::class_<MarkovModel>(module, "MarkovModel")
      .def(py::init<int64_t>())
      .def("learn",
           [](MarkovModel& model, const std::vector<Triple>& triples, int64_t window_rows) {
             std::vector<Observation> observations;
             for (const auto& [from, to, rows] : triples) observations.push_back({from, to, rows});
             model.learn(observations, window_rows);
           })
      .def("probability", [](const MarkovModel& model, int64_t needed,
                             int64_t left) { return model.probability({kNoRow, needed, left}); })
      .def("transitions", &MarkovModel::transitions)
      .def("state_of", &MarkovModel::state_of)
      .def("rows_per_power", &MarkovModel::rows_per_power);
}

}  // namespace
}  // namespace spectre

PYBIND11_MODULE(_core, module) {
  using namespace spectre;
  py::register_local_exception_translator(translate_error);
  py::class_<Bytes>(module, "Bytes", py::buffer_protocol()).def_buffer([](Bytes& bytes) {
    return py::buffer_info(static_cast<const uint8_t*>(bytes.data.get()), bytes.size);
  });
  py::class_<Plan>(module, "Plan").def(py::init(&read_plan));
  py::class_<Findings>(module, "Findings")
      .def("stats", export_stats)
      .def("exit", export_exit)
      .def("last_matched_row", last_matched_row);
  py::class_<PreparedAlone>(module, "Prepared")
      .def(py::init(&prepare), py::keep_alive<1, 2>())
      .def("match", match)
      .def("measure", measure)
      .def("gate", export_gate)
      .def("arrangement", export_arrangement)
      .def("is_reordered",
           [](const PreparedAlone& prepared) { return bool(prepared.table.order); });
  bind_markov_model(module);
  bind_live_stream(module);
  module.def("usable_cores", usable_cores, py::arg("root") = "");
  module.def("instruction_set", [](bool vector) { return select_kernels(vector).name; });
}
