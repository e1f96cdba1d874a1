// The gates of a table that grows: each filter is evaluated on the new rows only.
#pragma once

#include <deque>

#include "expr/evaluator.hpp"
#include "match/prepared.hpp"

namespace spectre {

class LiveGates {
 public:
  explicit LiveGates(Prepared& prepared);

  // Follows the table's size. True if it has changed: then no matcher may be used again.
  bool resize();
  void compute(std::span<const Extent> rows, Team& team);
  // True if a filter has raised for the first time: then no matcher may be used again.
  bool admit_doubts();
  bool has_equalities() const;
  // It takes a pass over the whole table. The rows from `until` on may change afterwards.
  void build_indexes(Row until, Team& team);
  void drop_indexes();

 private:
  struct Filter {
    NodeId node;
    bool null_is_doubt;
    bool starts = false;
    Bitmap rows = {}, doubt = {};
    std::atomic<bool> has_doubt = false;
  };

  std::vector<NodeId> list_filters();
  void compute(Evaluator& evaluator, RowMask block);

  Prepared& prepared_;
  std::deque<Filter> filters_;
  std::vector<Filter*> filter_of_;  // By condition.
  Program program_;
  std::deque<Evaluator> evaluators_;  // By worker.
  Bitmap starts_;
  int64_t size_ = 0;
  std::vector<RowMask> blocks_;
};

}  // namespace spectre
