// Calls out of the core: to Python, and to the user's compiled functions.
#pragma once

#include <pybind11/pybind11.h>

#include "expr/graph.hpp"

namespace spectre {

// Begins a failure's reason if that stands for an exception: see spectre/language/user/failures.py.
inline constexpr char kTicketMark = '\x1f';

// Lets Python see Ctrl-C, from a thread without the GIL.
inline void check_signals() {
  const pybind11::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

Wide to_wide(pybind11::handle number);
// A text refers to `object`.
Value to_value(pybind11::handle object, Kind kind);

// The plan, which owns the result, is only copied and destroyed with the GIL held.
HostFunction to_host_function(pybind11::object function, Kind kind, size_t arity);

}  // namespace spectre
