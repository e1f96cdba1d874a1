// The classes LiveStream and ResultColumns of spectre._core.
#pragma once

#include <pybind11/pybind11.h>

namespace spectre {

void bind_live_stream(pybind11::module_& module);

}  // namespace spectre
