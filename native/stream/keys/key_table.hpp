// Finds a stream's keys by their values.
//
// Idle keys that are needed for good are packed away, and brought back by their next event. Neither
// changes a key's state.
#pragma once

#include "stream/keys/changed_keys.hpp"
#include "stream/keys/dormant_keys.hpp"
#include "stream/upkeep/retention.hpp"

namespace spectre {

class KeyTable {
 public:
  KeyTable(const StreamPlan& plan, RowSpace& space, TextPool& texts)
      : plan_(plan), space_(space), texts_(texts), dormant_(plan) {}

  KeyMap& resident() { return resident_; }
  const KeyMap& resident() const { return resident_; }
  const DormantKeys& dormant() const { return dormant_; }
  const ChangedKeys& changed() const { return changed_; }

  void note_change(Key& key) { changed_.add(key); }
  void note_all_saved() { changed_.restart(serials_); }

  // The key of that row.
  Key& find_or_add(const Store& source, Row row);
  void erase(const Key& key) {
    changed_.on_erased(key);
    resident_.erase(key);
  }
  // For a key without a history, whose rows these are. False if it cannot be dormant.
  bool load_dormant(const Store& source, Extent rows, const Progress& progress);

  // After a commit. After a rollback, keys that the push brought back must go at once, or the
  // stream would weigh more than before it.
  void pack_idle_keys(Retention& retention, bool is_rollback);

 private:
  bool packs_keys() const {
    return plan_.keeps_keys && !plan_.plan.partition_by.empty() && !plan_.options.serves_rules;
  }
  void name_key(const Store& source, Row row);
  void revive(Key& key, const DormantKeys::Record& record);

  const StreamPlan& plan_;
  RowSpace& space_;
  TextPool& texts_;
  KeyMap resident_;
  DormantKeys dormant_;
  ChangedKeys changed_;
  int64_t serials_ = 0;
  int64_t busy_keys_ = 0;  // When idle ones were last packed away.
  bool has_revived_ = false;
  std::string name_;
};

}  // namespace spectre
