// One edition of a pool: the query's own matcher, on a table that shows some rows of one key.
#pragma once

#include "stream/forecast/sampler.hpp"
#include "stream/matching/live_gates.hpp"
#include "stream/matching/live_query.hpp"
#include "stream/rules/matchers/marked_gates.hpp"

namespace spectre {

// The rows that a pool matcher has in view.
struct RowView {
  const Store* store = nullptr;
  SkipReports* skips = nullptr;
  Sampler* sampler = nullptr;
  Row base = 0;  // The store's row that is the table's first. It begins a word.
  int64_t capacity = 0;
  ConsumedSet consumed{0};
  Row origin = 0;  // In the table, the pool's first row. The rest counts from there.
  int64_t rows = 0;
  Row first_new = 0;
  Time watermark = kStartOfTime;
  bool is_lasting = false;  // The next push is likely to find the same key here.
};

class EditionMatcher {
 public:
  EditionMatcher(const Term& its_term, int rule, RowView& view, Accelerators accelerators,
                 Interrupt& interrupt);

  // Forgets its key.
  void clear();
  // Once for each evaluation, with the rows at which its windows open.
  void begin(Extent rows_owned);

  // Goes on from `carry`, which has no windows, and opens none from row `before` on.
  void advance(Progress& carry, Row before);
  // In place of `advance`: its key stands as `carry` says, and the gates are open for a census.
  void stand_at(const Progress& carry);
  // The watermark that next concerns its open windows.
  Time next_closing();

  // What it has found since the last call, while the store has not changed.
  void collect(std::vector<Piece>& pieces);

  const StreamPlan& plan() const { return term_.edition->plan; }
  const Term& term() const { return term_; }
  int rule() const { return rule_; }
  const LiveQuery& query() const { return query_; }
  Extent owned() const { return owned_; }
  const Key& key() const { return key_; }
  const OpenWindows& open() const { return key_.progress.open; }
  OpenWindows& open() { return key_.progress.open; }

 private:
  void take_over(const Progress& carry);
  void show_rows();
  void open_gates();
  void set_output_aside();

  const Term& term_;
  const int rule_;  // Its place in the pool.
  const RowView& view_;
  Interrupt& interrupt_;
  Input input_;
  LiveQuery query_;
  LiveGates gates_;
  MarkedGates marked_gates_;
  Key key_;
  Extent owned_;
  bool has_gates_ = false;
  int64_t matches_ = 0;
  std::vector<Piece> pieces_;
};

}  // namespace spectre
