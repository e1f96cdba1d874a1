// Binds the functions of columns/packed.hpp.
#pragma once

#include <pybind11/pybind11.h>

namespace spectre {

void bind_packing(pybind11::module_& module);

}  // namespace spectre
