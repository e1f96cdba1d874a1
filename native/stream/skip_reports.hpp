// The events of one push on which an evaluation was skipped. They are copied while they are held.
#pragma once

#include "stream/result_columns.hpp"

namespace spectre {

class SkipReports {
 public:
  explicit SkipReports(std::vector<ResultColumn> event_columns)
      : columns_(std::move(event_columns)) {}

  // Empties `skipped`, whose rows are those of `store`. Any worker may call it.
  void add(SkippedRows& skipped, const Store& store, uint32_t edition) {
    std::map<Row, std::string> found = skipped.take();
    if (found.empty()) return;
    const std::scoped_lock lock(mutex_);
    OutputBatch batch;
    for (auto& [row, reason] : found) {
      batch.rows.push_back(row);
      reasons.emplace_back(edition, std::move(reason));
    }
    events.push_back(fetch_result_columns(std::move(batch), store, columns_));
  }

  std::vector<Piece> events;
  std::vector<std::pair<uint32_t, std::string>> reasons;  // For each of their rows, by edition.

 private:
  const std::vector<ResultColumn> columns_;
  std::mutex mutex_;
};

}  // namespace spectre
