// Reads the dataclasses of spectre.engine into the core's structs, and values in both directions.
#pragma once

#include <pybind11/pybind11.h>

#include "match/plan.hpp"
#include "speculate/settings.hpp"

namespace spectre {

ValueShape read_shape(pybind11::handle source);
Plan read_plan(pybind11::handle source);
Accelerators read_accelerators(pybind11::handle tuning);
SpeculationSettings read_speculation_settings(pybind11::handle tuning);

}  // namespace spectre
