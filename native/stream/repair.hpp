// Takes in events that belong before rows which were already matched.
//
// Their key is run again on scratch rows, from its last kept state before them, and only until it
// reaches a later one: from there on nothing differs. The same stretch is also
// run without them, which gives back the rows that came out of it. The key itself changes only when
// the push commits.
#pragma once

#include "stream/key_set.hpp"
#include "stream/result_columns.hpp"
#include "stream/storage/row_order.hpp"

namespace spectre {

class Repair {
 public:
  Repair(StreamPlan& plan, KeySet& keys, TextPool& texts, Accelerators accelerators,
         Interrupt& interrupt, const Matching::Maker& make_matching);

  // Before the keys advance.
  void take(const Store& source, std::span<const Row> late);
  // After they have. Appends what came out before, as retractions, and what should have.
  void rehearse(const Store& source, Time watermark, const Effort& effort,
                std::vector<Piece>& pieces);
  void commit();
  void roll_back();
  void move_texts(TextPool& pool) { scratch_.move_texts(pool); }
  // The rows that were run again.
  int64_t rows_rerun() const { return rows_rerun_; }

 private:
  struct Late {
    Key* key;
    Row row;
    Time time = kEndOfTime;
    Row place = 0;  // How many of the key's rows go before it.

    bool spoils(const KeyState& state) const {
      return time < state.watermark || place < state.progress.rows;
    }
  };

  struct Revision {
    Key& key;
    size_t base;  // The state that it starts from.
    Row first;    // The key's row that is row 0 of `rows`.
    Store rows;
    std::vector<KeyState> states = {};  // Those after the base, and then the present one.
  };

  Revision merge(Key& key, const Store& source, std::span<Late> late);
  void rerun(Revision& revision, std::span<const Late> late, Time watermark);
  void step(Key& key, const Store& source, Extent rows, Time watermark, bool retracts);
  bool has_converged(const KeyState& now, const KeyState& old, std::span<const Late> late) const;

  const StreamPlan& plan_;
  RowOrder order_;
  KeySet& keys_;
  KeySet scratch_;
  std::vector<Late> late_;
  std::vector<Revision> revisions_;
  int64_t rows_rerun_ = 0;

  // Of the current rehearsal.
  const Effort* effort_ = nullptr;
  std::vector<Piece>* pieces_ = nullptr;
};

}  // namespace spectre
