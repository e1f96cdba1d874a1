// What forecasts need of a live stream, for Python.
#pragma once

#include <pybind11/pybind11.h>

namespace spectre {

void bind_forecasts(pybind11::module_& module);

}  // namespace spectre
