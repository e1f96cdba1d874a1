#include "output/writer.hpp"

#include <utility>

#include "output/unmatched.hpp"

namespace spectre {

Writer::Writer(const Prepared& prepared, const Program& program, Interrupt& interrupt)
    : prepared_(prepared), interrupt_(interrupt), reader_(prepared, false), evaluator_(program) {
  for (const int input : program.inputs()) {
    const Node& node = *program.instructions()[input].node;
    lookahead_ = std::max(lookahead_, node.place.shift);
    if (node.op == Op::RowNumber && node.place.shift == 0) {
      picks_.push_back({&evaluator_[input], node.place});
    } else {
      other_inputs_.push_back(input);
    }
  }
  take();
}

OutputBatch Writer::take() {
  flush();
  OutputBatch next;
  next.columns.reserve(prepared_.plan.measure_shapes.size());
  for (const ValueShape& shape : prepared_.plan.measure_shapes) next.columns.emplace_back(shape);
  return std::exchange(batch_, std::move(next));
}

// Near an open end, a trial run tells whether a measure needs a row that has not come.
bool Writer::is_decided_early(const Match& match) {
  if (match.spans.empty()) return true;
  if (match.spans.back().last() + lookahead_ < match.partition.end) return true;
  flush();
  is_trial_ = true;
  bool decided = true;
  try {
    write(match);
    flush();
  } catch (const Undecided&) {
    decided = false;
  }
  is_trial_ = false;
  return decided;
}

void Writer::write(const Match& match) {
  const RowsPerMatch form = prepared_.plan.rows;
  reader_.reset(match.partition, match.number);
  reader_.set_period(match.period);
  reader_.look_at(match.spans);
  if (match.spans.empty()) {
    if (form != RowsPerMatch::AllOmitEmpty) add_row(match.start, kNoRow, true);
  } else if (form == RowsPerMatch::One) {
    add_row(match.start, match.spans.back().last(), true, match.stand_in);
  } else {
    for (const Span& span : match.spans) {
      for_each_lane(span.label.excluded ? 0 : span.bits, [&](int lane) {
        const Row row = first_row(span.word) + lane;
        add_row(row, row, span.label.variable != kUnmatched);
      });
    }
  }
}

void Writer::reserve(size_t rows) {
  batch_.rows.reserve(rows);
  for (ColumnBuilder& column : batch_.columns) column.values.reserve(rows * sizeof(int64_t));
}

void Writer::add_row(Row row, Row current, bool has_measures, Row stand_in) {
  const int lane = lanes_;
  rows_[lane] = row;
  shown_rows_[lane] = stand_in == kNoRow ? row : stand_in;
  if (has_measures) {
    active_ |= bit_of(lane);
    for (const Pick& pick : picks_)
      pick.target->out<Row>()[lane] = reader_.locate(pick.place, current);
    for (const int input : other_inputs_) {
      const Instruction& instruction = evaluator_.program().instructions()[input];
      const Value value = reader_.value(instruction.id, current);
      // An aggregate's storage is reused by the next match.
      const bool is_borrowed = instruction.node->op == Op::Aggregate;
      evaluator_[input].store(lane, is_borrowed ? arena_.keep(value) : value);
    }
  }
  if (++lanes_ == kLanes) flush();
}

void Writer::flush() {
  const int lanes = std::exchange(lanes_, 0);
  const Mask active = std::exchange(active_, 0);
  if (lanes == 0) return;
  interrupt_.check();
  for (const Pick& pick : picks_) {
    Row* rows = pick.target->out<Row>();
    Mask nulls = ~active;
    for (int lane = 0; lane < lanes; ++lane) {
      if ((active >> lane & 1) == 0) continue;
      nulls |= Mask{rows[lane] == kNoRow} << lane;
      rows[lane] = prepared_.table.input_row(rows[lane]);
    }
    pick.target->nulls = nulls;
  }
  evaluator_.run_on_inputs(active);
  Mask failed = 0;
  for (size_t i = 0; i < batch_.columns.size(); ++i) failed |= evaluator_.result(i).failed & active;
  for_each_lane(failed, [&](int lane) {
    for (size_t i = 0; i < batch_.columns.size(); ++i) {
      if (evaluator_.result(i).failed >> lane & 1)
        evaluator_.raise(evaluator_.result(i), lane, rows_[lane]);
    }
  });
  if (!is_trial_) {
    for (int lane = 0; lane < lanes; ++lane)
      batch_.rows.push_back(prepared_.table.input_row(shown_rows_[lane]));
    for (size_t i = 0; i < batch_.columns.size(); ++i) {
      batch_.columns[i].append(evaluator_.result(i), lanes, active);
    }
  }
  arena_.clear();
}

}  // namespace spectre
