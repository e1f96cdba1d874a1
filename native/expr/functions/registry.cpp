#include "expr/functions/registry.hpp"

#include "expr/functions/families.hpp"

namespace spectre {

const ScalarFunction* find_scalar_function(std::string_view name) {
  using namespace functions;
  for (const Family family :
       {calendar_functions(), collection_functions(), exact_functions(), float_functions(),
        json_functions(), list_functions(), network_functions(), number_text_functions(),
        shortcut_functions(), string_functions(), time_text_functions()}) {
    for (const ScalarFunction& function : family) {
      if (function.name == name) return &function;
    }
  }
  return nullptr;
}

}  // namespace spectre
