#include "output/measures.hpp"

#include <utility>

#include "match/match_reader.hpp"
#include "output/unmatched.hpp"

namespace spectre {
namespace {

// Follows the matches through the partitions, counting them.
struct Numbering {
  size_t partition = 0;
  int64_t matches = 0;

  void advance(const Table& table, const MatchList& list, size_t match) {
    for (; list.start(match) >= table.bounds[partition + 1]; ++partition) matches = 0;
    matches += !is_unmatched(list.spans(match));
  }
};

struct Share {
  const MatchList* list;
  size_t begin, end;
  Numbering numbering;
};

class Writer {
 public:
  Writer(const Prepared& prepared, const Program& program, Interrupt& interrupt)
      : prepared_(prepared), interrupt_(interrupt), reader_(prepared, false), evaluator_(program) {
    for (const std::vector<Kind>& kinds : prepared.plan.measure_kinds)
      batch_.columns.emplace_back(kinds);
    for (const int input : program.inputs()) {
      lookahead_ = std::max(lookahead_, program.instructions()[input].node->place.shift);
    }
  }

  OutputBatch write(Share share) {
    for (size_t match = share.begin; match < share.end; ++match) {
      share.numbering.advance(prepared_.table, *share.list, match);
      const Match next{share.list->start(match), share.list->spans(match),
                       prepared_.table.partition(share.numbering.partition),
                       share.numbering.matches};
      if (is_decided(next)) write(next);
    }
    flush();
    return std::move(batch_);
  }

 private:
  struct Match {
    Row start;
    std::span<const Span> spans;
    Extent partition;
    int64_t number;
  };

  // Near an open end, a trial run tells whether a measure needs a row that has not come.
  bool is_decided(const Match& match) {
    if (!prepared_.table.open || match.spans.empty()) return true;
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

  void write(const Match& match) {
    const RowsPerMatch form = prepared_.plan.rows;
    reader_.reset(match.partition, match.number);
    reader_.look_at(match.spans);
    if (match.spans.empty()) {
      if (form != RowsPerMatch::AllOmitEmpty) add_row(match.start, kNoRow, true);
    } else if (form == RowsPerMatch::One) {
      add_row(match.start, match.spans.back().last(), true);
    } else {
      for (const Span& span : match.spans) {
        for_each_lane(span.label.excluded ? 0 : span.bits, [&](int lane) {
          const Row row = first_row(span.word) + lane;
          add_row(row, row, span.label.variable != kUnmatched);
        });
      }
    }
  }

  void add_row(Row row, Row current, bool has_measures) {
    rows_[lanes_] = row;
    if (has_measures) {
      active_ |= bit_of(lanes_);
      const Program& program = evaluator_.program();
      for (const int input : program.inputs()) {
        const Instruction& instruction = program.instructions()[input];
        const Value value = reader_.value(instruction.id, current);
        // An aggregate's storage is reused by the next match.
        const bool is_borrowed = instruction.node->op == Op::Aggregate;
        evaluator_[input].store(lanes_, is_borrowed ? arena_.keep(value) : value);
      }
    }
    if (++lanes_ == kLanes) flush();
  }

  void flush() {
    const int lanes = std::exchange(lanes_, 0);
    const Mask active = std::exchange(active_, 0);
    if (lanes == 0) return;
    interrupt_.check();
    evaluator_.run_on_inputs(active);
    Mask failed = 0;
    for (size_t i = 0; i < batch_.columns.size(); ++i)
      failed |= evaluator_.result(i).failed & active;
    for (size_t i = 0; failed != 0; ++i) {
      const int lane = std::countr_zero(failed);
      if (evaluator_.result(i).failed >> lane & 1)
        evaluator_.raise(evaluator_.result(i), lane, rows_[lane]);
    }
    if (!is_trial_) {
      for (int lane = 0; lane < lanes; ++lane)
        batch_.rows.push_back(prepared_.table.input_row(rows_[lane]));
      for (size_t i = 0; i < batch_.columns.size(); ++i) {
        batch_.columns[i].append(evaluator_.result(i), lanes, active);
      }
    }
    arena_.clear();
  }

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

std::vector<Share> share_out(const Table& table, const std::deque<MatchList>& pieces,
                             int64_t matches_before) {
  constexpr size_t kSpansPerShare = 1 << 16;
  std::vector<Share> shares;
  Numbering numbering{0, matches_before};
  for (const MatchList& list : pieces) {
    size_t load = kSpansPerShare;
    for (size_t match = 0; match < list.size(); ++match) {
      if (load >= kSpansPerShare) {
        shares.push_back({&list, match, match, numbering});
        load = 0;
      }
      numbering.advance(table, list, match);
      load += list.spans(match).size() + 1;
      ++shares.back().end;
    }
  }
  return shares;
}

}  // namespace

std::vector<OutputBatch> compute_measures(const Prepared& prepared,
                                          const std::deque<MatchList>& pieces,
                                          int64_t matches_before, Team& team) {
  const Program program = prepared.compile(prepared.plan.measures, Shape::Gather);
  const std::vector<Share> shares = share_out(prepared.table, pieces, matches_before);
  std::vector<OutputBatch> batches(shares.size());
  team.for_each(shares.size(), [&](size_t index, int) {
    batches[index] = Writer(prepared, program, team.interrupt()).write(shares[index]);
  });
  return batches;
}

}  // namespace spectre
