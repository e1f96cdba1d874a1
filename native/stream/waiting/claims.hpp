// Under CONSUME: whether a window's result stands while earlier windows are still open.
//
// It does if none of them can ever find a row that it used. Then they cannot consume what it needs,
// and cannot tell that it has consumed before them. An open window is *firm* if its own evaluation
// stands so far and it has no other path: it claims just the rows that it used. Any other is
// *loose*, and claims each row on which a variable may hold for it. Windows come here in order.
#pragma once

#include <map>

#include "stream/keys/key.hpp"
#include "stream/waiting/first_row_probe.hpp"
#include "stream/waiting/row_keys.hpp"

namespace spectre {

class Claims {
 public:
  using Trace = std::span<const Dependence>;

  Claims(const StreamPlan& plan, const Prepared& prepared, FirstRowProbe& first_row);

  void begin(Key& key);
  // The key has just been given an agenda.
  void move_to_agenda() { std::swap(key_->agenda->claims, transient_); }

  // These give the first row of an earlier open window that the one at `first` must wait for.
  std::optional<Row> rival_by_tie(Row first);
  std::optional<Row> rival_by_rows(Row first, Trace used);

  void add_loose(Row first);
  // False if it used too many rows to list.
  bool add_firm(Row first, Trace used);

 private:
  enum List { kLoose, kTied, kTiedToNull, kUsed };

  RowsByCode& lists() { return key_->agenda ? key_->agenda->claims : transient_; }
  RowKeys::Code code_at(NodeId key, Row row);
  std::optional<Row> loose_rival(Row first, VariableId variable, Trace used);
  std::optional<Row> last_that_may_find(uint64_t list, Row first, VariableId variable, Trace rows);

  const Plan& plan_;
  const Prepared& prepared_;
  FirstRowProbe& first_row_;
  std::vector<VariableId> variables_;  // Those that can look at a row after the first.
  std::vector<NodeId> ties_;           // What they read of the first row, each once.
  std::map<NodeId, RowKeys> keys_;

  Key* key_ = nullptr;
  RowsByCode transient_;  // For a key without an agenda, whose windows all come here at each push.
};

}  // namespace spectre
