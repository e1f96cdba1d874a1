// The knobs of the speculative runtime. Users get the defaults; experiments and tests set them.
#pragma once

#include <cstdint>
#include <optional>

namespace spectre {

struct SimulationSettings {
  uint64_t seed = 0;
  // What virtual time is charged for, in seconds.
  double step_cost = 10e-9;       // A step of the matcher.
  double cycle_cost = 200e-9;     // A cycle of the scheduler, under its lock ...
  double visit_cost = 5e-9;       // ... and each node or word that it touches.
  double wake_cost = 10e-6;       // Handing work to a sleeping worker.
  double jitter = 0.02;           // The relative spread of a slice's duration.
  double stall_chance = 0;        // That a worker stops for up to a hundred slices.
  double late_update_chance = 0;  // That a slice's progress is not published.
};

class Experience;

struct SpeculationSettings {
  // An experiment speculates throughout, and starts from nothing.
  bool is_experiment() const {
    return windows_per_version > 0 || rows_per_slice > 0 || row_cost > 0 || fixed_probability ||
           contrary_model || foresight || most_versions > 0 || oversubscribe || !validate_commits ||
           simulation || never_yields || only_relay;
  }

  // 0 adapts these two to the cost of the windows.
  int64_t windows_per_version = 0;
  int64_t rows_per_slice = 0;
  // If set, every version visits every row of its window, and each visit takes this many seconds.
  double row_cost = 0;
  std::optional<double> fixed_probability;
  bool contrary_model = false;
  bool foresight = false;     // In place of the Markov chain.
  int64_t most_versions = 0;  // 0 chooses by the number of workers.
  int64_t most_buffered_bytes = 64 << 20;
  // A worker without a core holds up the commit of its version, so there are no more than cores.
  // Stress tests want just that.
  bool oversubscribe = false;
  bool validate_commits = true;  // Off only to show that the tests notice.
  bool never_yields = false;     // To one worker that is faster.
  bool only_relay = false;       // Where one suits.
  bool elastic = true;           // Workers sleep rather than run unlikely versions.
  std::optional<SimulationSettings> simulation;
  Experience* experience = nullptr;  // Of the query.
};

}  // namespace spectre
