// The extension module spectre._core. Its interface is described in spectre/_core.pyi.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/batch.hpp"
#include "bindings/bytes.hpp"
#include "bindings/convert.hpp"
#include "bindings/host.hpp"
#include "bindings/packing.hpp"
#include "bindings/rule_run.hpp"
#include "bindings/stream.hpp"
#include "output/measures.hpp"
#include "output/unmatched.hpp"
#include "run/driver.hpp"
#include "speculate/markov_model.hpp"

namespace py = pybind11;

namespace spectre {
namespace {

// Windows that hop are counted by the times of all rows, and a time that is NULL is an error in
// any.
bool may_leave_rows_out(const Plan& plan, const Table& table) {
  if (table.open || plan.window.opens == WindowPlan::Opens::Every) return false;
  const Column* times = plan.is_timed() ? &table.columns[plan.order_by[0].column] : nullptr;
  return !times || (times->kind() == Kind::Int && !times->may_have_nulls());
}

std::unique_ptr<PreparedAlone> prepare(const Plan& plan, const py::list& columns, int64_t rows,
                                       int64_t offset, bool open, py::handle tuning, int workers,
                                       std::optional<bool> ignores_other_rows) {
  Table table = read_table(columns, rows, offset, open);
  Latitude latitude;
  if (ignores_other_rows && tuning.attr("buckets").cast<bool>()) {
    latitude = {tuning.attr("bucketed_rows").cast<int64_t>(),
                *ignores_other_rows && may_leave_rows_out(plan, table)};
  }
  const Accelerators accelerators = read_accelerators(tuning);
  return without_gil(workers, [&](Team& team) {
    return std::make_unique<PreparedAlone>(plan, std::move(table), accelerators, team, latitude);
  });
}

Seam read_seam(py::handle source) {
  const auto [packed, next_start, matches, covered_until] =
      source.cast<std::tuple<std::string, Row, int64_t, Row>>();
  Seam seam{std::vector<Row>(packed.size() / sizeof(Row)), {next_start, matches}, covered_until};
  std::copy_n(packed.data(), seam.consumed.size() * sizeof(Row),
              reinterpret_cast<char*>(seam.consumed.data()));
  return seam;
}

std::vector<Findings> match(const std::vector<const Prepared*>& group, Row begin, Row end,
                            const py::list& seams, const std::string& strategy, py::handle tuning,
                            int workers, Experience* experience) {
  std::vector<Seam> entries;
  for (const py::handle seam : seams) entries.push_back(read_seam(seam));
  if (entries.size() != group.size()) throw py::value_error("each rule needs one seam");
  const Extent all{0, group.at(0)->table.rows};
  const auto lies_inside = [&](const Seam& entry) {
    return std::ranges::all_of(entry.consumed, [&](Row row) { return all.contains(row); });
  };
  if (begin < 0 || begin > end || end > all.end || !std::ranges::all_of(entries, lies_inside))
    throw py::index_error("a range or its seam lies outside the table");
  return match_without_gil(
      strategy, tuning, workers, [&](Strategy chosen, SpeculationSettings settings, Team& team) {
        settings.experience = experience;
        return find_matches(group, {begin, end}, entries, chosen, settings, team);
      });
}

py::list measure(const Prepared& prepared, const Findings& findings, int64_t matches_before,
                 int workers) {
  return export_batches(without_gil(workers, [&](Team& team) {
    return compute_measures(prepared, findings.pieces, matches_before, team);
  }));
}

py::tuple export_gate(const Prepared& prepared, size_t condition) {
  const Condition& chosen = prepared.conditions.at(condition);
  const Word words = words_for(prepared.table.rows);
  return py::make_tuple(Bytes(std::vector<Mask>(chosen.filter, chosen.filter + words)),
                        chosen.doubt != nullptr);
}

py::tuple export_arrangement(const Prepared& prepared) {
  const Table& table = prepared.table;
  const RowIndex* order = table.order.data();
  return py::make_tuple(Bytes(std::vector<Row>(order, order + (table.order ? table.rows : 0))),
                        Bytes(std::vector(table.bounds)));
}

py::dict export_stats(const Findings& findings) {
  return export_counters(findings.stats, findings.decision);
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
  py::class_<Experience>(module, "Experience").def(py::init<>());
  py::class_<Findings>(module, "Findings")
      .def("stats", export_stats)
      .def("exit", export_exit)
      .def("last_matched_row", last_matched_row);
  py::class_<Prepared>(module, "Prepared")
      .def("measure", measure)
      .def("gate", export_gate)
      .def("arrangement", export_arrangement)
      .def("rows", [](const Prepared& prepared) { return prepared.table.rows; })
      .def("is_reordered", [](const Prepared& prepared) { return bool(prepared.table.order); });
  py::class_<PreparedAlone, Prepared>(module, "PreparedAlone", py::multiple_inheritance())
      .def(py::init(&prepare), py::keep_alive<1, 2>());
  module.def("match", match);
  bind_packing(module);
  bind_rule_run(module);
  bind_markov_model(module);
  bind_live_stream(module);
  bind_rule_stream(module);
  module.def("usable_cores", usable_cores, py::arg("root") = "");
  module.def("instruction_set", [](bool vector) { return select_kernels(vector).name; });
}
