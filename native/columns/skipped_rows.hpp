// The rows on which an evaluation raised, where that counts as NULL. Any worker may add one.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "support/kind.hpp"

namespace spectre {

class SkippedRows {
 public:
  // A row keeps its first reason.
  void add(Row row, std::string reason) {
    const std::scoped_lock lock(mutex_);
    reasons_.try_emplace(row, std::move(reason));
  }

  // For when no worker runs.
  std::map<Row, std::string> take() { return std::exchange(reasons_, {}); }

 private:
  std::mutex mutex_;
  std::map<Row, std::string> reasons_;
};

}  // namespace spectre
