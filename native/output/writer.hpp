// Computes the measures of matches, for one worker.
//
// Each output row is a lane: the match is read for its inputs, and the expressions run on 64 rows
// at a time.
#pragma once

#include "match/bound/match_reader.hpp"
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
    Row stand_in = kNoRow;  // For its start row, in `OutputBatch::rows`.
    int64_t period = 1;     // Each period of a window has one match.
  };

  // `program` holds the plan's measures, in the Gather shape.
  Writer(const Prepared& prepared, const Program& program, Interrupt& interrupt);

  // False if a measure needs a row that has not come.
  bool is_decided(const Match& match) { return !prepared_.table.open || is_decided_early(match); }
  void reserve(size_t rows);
  void write(const Match& match);
  // Computes the measures of what was written, after which the table may change.
  void flush();
  bool is_empty() const { return lanes_ == 0 && batch_.rows.empty(); }
  // What was written since the last call.
  OutputBatch take();

  void on_new_rows() { reader_.on_new_rows({}); }

 private:
  // A measure's input that is the number of a bound row. Most measures are a column of one.
  struct Pick {
    Register* target;
    Place place;
  };

  bool is_decided_early(const Match& match);
  void add_row(Row row, Row current, bool has_measures, Row stand_in = kNoRow);

  const Prepared& prepared_;
  Interrupt& interrupt_;
  MatchReader reader_;
  Evaluator evaluator_;
  Arena arena_;
  OutputBatch batch_;
  int64_t lookahead_ = 0;
  bool is_trial_ = false;
  std::vector<Pick> picks_;
  std::vector<int> other_inputs_;
  Row rows_[kLanes] = {}, shown_rows_[kLanes] = {};
  int lanes_ = 0;
  Mask active_ = 0;
};

}  // namespace spectre
