// Which of a key's open windows a push must evaluate.
//
// A key with few has them all evaluated. A busy one has an agenda, in which each window is listed
// under the variables that it awaits, and where one has an equality, under the value that it seeks.
// A new row then costs a lookup, and the windows that it may advance.
#pragma once

#include <map>
#include <queue>

#include "match/search/prospect.hpp"
#include "stream/keys/key.hpp"
#include "stream/waiting/first_row_probe.hpp"
#include "stream/waiting/row_keys.hpp"

namespace spectre {

class Wakeups {
 public:
  Wakeups(const StreamPlan& plan, const Prepared& prepared, FirstRowProbe& first_row);

  // The key has gained the rows `fresh`. The splitter serves until the next call.
  void begin(Key& key, Extent fresh, Splitter& splitter);
  // The slots of the windows that are due, ascending.
  std::optional<size_t> next_due();

  // These say what an open window waits for. `probe` holds its partial match.
  void await_rows(WindowId window, const Prospect& prospect, Probe& probe);
  void await_window(WindowId window, Row earlier);
  void await_end_of_run(WindowId window);
  void await_deadline(const OpenWindow& window);
  // The windows that await this one become due.
  void release(Row first);

  // Gives the key an agenda if it has become busy. True then.
  bool add_agenda_if_busy(Row first_new);
  void end();

 private:
  enum List { kAnyRow, kVariable, kValue, kWindow, kEndOfRun };

  bool is_indexable(Row first_new) const;
  bool has_news(Extent fresh) const;
  void wake(uint64_t list);
  void wake_by_variable(VariableId variable, Extent fresh);
  void wake_closed();
  bool has_period_ended(Time end) const;
  void grow_index();

  const StreamPlan& plan_;
  const Prepared& prepared_;
  FirstRowProbe& first_row_;
  std::map<VariableId, RowKeys> row_keys_;  // Of the awaited variables that have an equality.

  Key* key_ = nullptr;
  Splitter* splitter_ = nullptr;
  size_t slot_ = 0;
  Row due_until_ = kNoRow;  // From `slot_` on, the windows that begin up to here are due.
  std::priority_queue<Row, std::vector<Row>, std::greater<>> due_;  // And so are these.
};

}  // namespace spectre
