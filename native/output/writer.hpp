// Computes the measures of matches, for one worker.
//
// Each output row is a lane: the match is read for its inputs, and the expressions run on 64 rows
// at a time.
#pragma once

#include "match/match_reader.hpp"
#include "output/column_builder.hpp"
#include "threads/interrupt.hpp"

namespace spectre {

struct OutputBatch {
  std::vector<Row> rows;  // In the input: the current row, or for one row per match the start row.
  std::vector<ColumnBuilder> columns;
};

class Writer {
 public:
  struct Match {
    Row start;
    std::span<const Span> spans;
    Extent partition;
    int64_t number;
  };

  // `program` holds the plan's measures, in the Gather shape.
  Writer(const Prepared& prepared, const Program& program, Interrupt& interrupt);

  // False if a measure needs a row that has not come.
  bool is_decided(const Match& match);
  void reserve(size_t rows);
  void write(const Match& match);
  bool is_empty() const { return lanes_ == 0 && batch_.rows.empty(); }
  // What was written since the last call.
  OutputBatch take();

  void on_new_rows() { reader_.on_new_rows({}); }

 private:
  void add_row(Row row, Row current, bool has_measures);
  void flush();

  const Prepared& prepared_;
  Interrupt& interrupt_;
  MatchReader reader_;
  Evaluator evaluator_;
  Arena arena_;
  OutputBatch batch_;
  int64_t lookahead_ = 0;
  bool is_trial_ = false;
  Row rows_[kLanes] = {};
  int lanes_ = 0;
  Mask active_ = 0;
};

}  // namespace spectre
