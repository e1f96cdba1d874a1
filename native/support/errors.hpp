// The errors that end a run. The bindings turn them into the package's own.
#pragma once

#include <stdexcept>
#include <string>

#include "support/kind.hpp"

namespace spectre {

struct DataError : std::runtime_error {
  DataError(const std::string& message, Row input_row, std::string column_name = {})
      : std::runtime_error(message), row(input_row), column(std::move(column_name)) {}

  Row row;  // In the input's own order; kNoRow if no one row is the cause.
  std::string column;
};

struct LimitError : std::runtime_error {
  // With a row, the message goes on from "the search from row N".
  LimitError(const std::string& message, const char* limit_name, Row start = kNoRow)
      : std::runtime_error(message), limit(limit_name), row(start) {}

  std::string text() const {
    return (row == kNoRow ? "" : "the search from row " + std::to_string(row + 1) + " ") + what();
  }

  const char* limit;
  Row row;  // In the input's own order.
};

// Not an error: the rules reached a value that only a row yet to come can give.
struct Undecided {};

// Unwinds work whose result nobody will use.
struct Cancelled {};

}  // namespace spectre
