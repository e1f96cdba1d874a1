#include "bindings/rule_run.hpp"

#include <pybind11/stl.h>

#include "bindings/batch.hpp"
#include "run/rules/run_rules.hpp"

namespace py = pybind11;

// A vector claims that it can be copied, whatever its items.
template <>
struct py::detail::is_copy_constructible<spectre::GroupOutput> : std::false_type {};

namespace spectre {
namespace {

std::unique_ptr<IndexedRules> index_rules(const py::tuple& rules) {
  std::vector<RulePlan> plans;
  for (const py::handle rule : rules) {
    auto [plan, columns, ignores] = rule.cast<std::tuple<const Plan*, std::vector<int>, bool>>();
    plans.push_back({plan, std::move(columns), ignores});
  }
  return std::make_unique<IndexedRules>(std::move(plans));
}

// For each condition: its filter's number, and what that is indexed by, if it is.
py::list describe_filters(const IndexedRules& rules, int rule) {
  py::list described;
  for (const int number : rules[rule].filters) {
    const IndexedFilter& filter = rules.index().filters()[number];
    py::object indexed_by = py::none();
    if (filter.column_index != IndexedFilter::kNone) {
      constexpr const char* kForms[] = {"texts", "numbers", "substrings"};
      indexed_by = py::make_tuple(rules.index().columns()[filter.column_index].column(),
                                  kForms[static_cast<int>(filter.form)]);
    }
    described.append(py::make_tuple(number, indexed_by));
  }
  return described;
}

std::unique_ptr<RuleInput> index_events(const IndexedRules& rules, const py::list& columns,
                                        int64_t rows, int64_t offset, bool open, py::handle tuning,
                                        int workers) {
  Table table = read_table(columns, rows, offset, open);
  const Accelerators accelerators = read_accelerators(tuning);
  const double sparse_share = tuning.attr("sparse_share").cast<double>();
  return without_gil(workers, [&](Team& team) {
    return std::make_unique<RuleInput>(rules, std::move(table), accelerators, sparse_share, team);
  });
}

std::unique_ptr<Arrangement> arrange(RuleInput& input, int rule, int workers) {
  return without_gil(workers, [&](Team& team) {
    return std::make_unique<Arrangement>(input, input.rules[rule], team);
  });
}

std::unique_ptr<PreparedGroup> prepare_group(Arrangement& arrangement, const RuleGroup& group,
                                             int workers) {
  return without_gil(workers, [&](Team& team) {
    return std::make_unique<PreparedGroup>(arrangement, group, false, team);
  });
}

py::list take_outputs(GroupOutput& group) {
  if (group.error) std::rethrow_exception(group.error);
  py::list rules;
  for (RuleOutput& rule : group.rules) {
    py::dict counters = export_counters(rule.stats, rule.decision);
    counters["events"] = rule.rows;
    counters["seconds"] = rule.seconds;
    rules.append(py::make_tuple(export_batches(std::move(rule.batches)), counters));
  }
  return rules;
}

std::vector<GroupOutput> run_groups(Arrangement& arrangement, const std::vector<RuleGroup>& groups,
                                    const std::string& strategy, py::handle tuning, int workers) {
  return match_without_gil(strategy, tuning, workers, [&](auto&&... effort) {
    return run_rules(arrangement, groups, effort...);
  });
}

}  // namespace

void bind_rule_run(py::module_& module) {
  py::class_<IndexedRules>(module, "IndexedRules")
      .def(py::init(&index_rules), py::keep_alive<1, 2>())
      .def("filters", describe_filters);
  py::class_<RuleInput>(module, "RuleInput").def(py::init(&index_events), py::keep_alive<1, 2>());
  py::class_<Arrangement>(module, "Arrangement")
      .def(py::init(&arrange), py::keep_alive<1, 2>())
      .def("run", run_groups);
  py::class_<GroupOutput>(module, "GroupOutput").def("take", take_outputs);
  py::class_<PreparedGroup>(module, "PreparedGroup")
      .def(py::init(&prepare_group), py::keep_alive<1, 2>())
      .def(
          "member", [](const PreparedGroup& group, size_t i) { return group.members().at(i); },
          py::return_value_policy::reference_internal);
}

}  // namespace spectre
