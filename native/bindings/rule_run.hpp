// A rule set's batch run, for Python.
#pragma once

#include <pybind11/pybind11.h>

namespace spectre {

void bind_rule_run(pybind11::module_& module);

}  // namespace spectre
