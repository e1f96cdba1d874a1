// What the bindings of a query's run and of a rule set's have in common.
#pragma once

#include <pybind11/pybind11.h>

#include "bindings/convert.hpp"
#include "bindings/host.hpp"
#include "output/writer.hpp"
#include "run/driver.hpp"

namespace spectre {

// Runs `work(team)` without the GIL, which is taken now and then to let Python see Ctrl-C.
template <class Work>
auto without_gil(int workers, Work work) {
  const pybind11::gil_scoped_release released;
  Interrupt interrupt(check_signals);
  Team team(workers, interrupt);
  return work(team);
}

// The same for `work(strategy, settings, team)`, for as long as the tuning allows.
template <class Work>
auto match_without_gil(const std::string& strategy, pybind11::handle tuning, int workers,
                       Work work) {
  const Strategy chosen = strategy == "auto"         ? Strategy::Auto
                          : strategy == "sequential" ? Strategy::Sequential
                                                     : Strategy::Speculative;
  const SpeculationSettings settings = read_speculation_settings(tuning);
  const double patience = tuning.attr("patience").cast<double>();
  return without_gil(workers, [&](Team& team) {
    team.interrupt().time_out_after(patience);
    return work(chosen, settings, team);
  });
}

Column read_column(pybind11::handle column);
Table read_table(const pybind11::list& columns, int64_t rows, int64_t offset, bool open);
pybind11::list export_batches(std::vector<OutputBatch> batches);
pybind11::dict export_counters(const Stats& stats, const Decision& decision);

}  // namespace spectre
