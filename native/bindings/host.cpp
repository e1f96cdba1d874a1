#include "bindings/host.hpp"

#include <cstring>

#include "expr/foreign.hpp"

namespace py = pybind11;

namespace spectre {
namespace {

py::object to_python(const Value& value) {
  if (!value.present()) return py::none();
  switch (value.kind) {
    case Kind::Bool:
      return py::bool_(value.boolean);
    case Kind::Int:
      return py::int_(value.integer);
    case Kind::Float:
      return py::float_(value.real);
    case Kind::Wide:
      return py::int_(static_cast<int64_t>(value.wide >> 64)) << py::int_(64) |
             py::int_(static_cast<uint64_t>(value.wide));
    case Kind::Text:
      return py::bytes(value.text.data(), value.text.size());
    case Kind::List:
      break;
  }
  py::list items;
  for (const Value& item : value.list.items()) items.append(to_python(item));
  return items;
}

// A worker keeps its state for good: that makes the GIL cheap to take, and gives a compiled
// function a place for its exception. Neither call needs the GIL.
const PyThreadState& state_of_this_thread() {
  PyThreadState* state = PyGILState_GetThisThreadState();
  return state ? *state : *PyThreadState_New(PyInterpreterState_Main());
}

bool has_exception(const PyThreadState& state) {
#if PY_VERSION_HEX >= 0x030C0000
  return state.current_exception != nullptr;
#else
  return state.curexc_type != nullptr;
#endif
}

struct PythonCall {
  py::object function;
  Kind kind;
  size_t arity;

  void operator()(std::span<const Value> args, std::span<Value> results, Arena& arena) const {
    state_of_this_thread();
    const py::gil_scoped_acquire gil;
    PyErr_Clear();
    py::tuple columns(arity);
    for (size_t arg = 0; arg < arity; ++arg) {
      py::list column;
      for (size_t row = 0; row < results.size(); ++row)
        column.append(to_python(args[row * arity + arg]));
      columns[arg] = column;
    }
    const py::list computed = function(*columns);
    for (size_t row = 0; row < results.size(); ++row) {
      const py::object item = computed[row];
      results[row] = PyExceptionInstance_Check(item.ptr())
                         ? Value::failure(arena.copy(std::string(py::str(item))).data())
                         : arena.keep(to_value(item, kind));
    }
  }
};

// Takes the GIL only after the function has set an exception. Python then repeats that call.
struct CompiledCall {
  ForeignFunction function;
  PythonCall through_python;

  void operator()(std::span<const Value> args, std::span<Value> results, Arena& arena) const {
    const PyThreadState& state = state_of_this_thread();
    const size_t arity = through_python.arity;
    for (size_t row = 0; row < results.size(); ++row) {
      const std::span<const Value> own = args.subspan(row * arity, arity);
      results[row] = function(own, arena);
      if (has_exception(state)) through_python(own, results.subspan(row, 1), arena);
    }
  }
};

}  // namespace

Wide to_wide(py::handle number) {
  const py::object bytes =
      number.attr("to_bytes")(sizeof(Wide), "little", py::arg("signed") = true);
  Wide wide;
  std::memcpy(&wide, bytes.cast<std::string_view>().data(), sizeof wide);
  return wide;
}

Value to_value(py::handle object, Kind kind) {
  if (object.is_none()) return Value();
  switch (kind) {
    case Kind::Bool:
      return Value(object.cast<bool>());
    case Kind::Int:
      return Value(object.cast<int64_t>());
    case Kind::Float:
      return Value(object.cast<double>());
    case Kind::Wide:
      return Value(to_wide(object));
    case Kind::Text:
      return Value(object.cast<std::string_view>());
    case Kind::List:
      break;
  }
  throw py::type_error("lists do not pass from Python to the core");
}

HostFunction to_host_function(py::object function, Kind kind, size_t arity) {
  const py::object compiled = py::getattr(function, "compiled", py::none());
  const PythonCall call{function, kind, arity};
  if (compiled.is_none()) return call;
  return CompiledCall{
      {compiled.attr("address").cast<uintptr_t>(), compiled.attr("user_data").cast<uintptr_t>(),
       compiled.attr("result").cast<char>(), compiled.attr("parameters").cast<std::string>(), kind},
      call};
}

}  // namespace spectre
