// Packs idle keys away, and brings them back. Neither changes a key's state.
#include "stream/keys/key_set.hpp"

namespace spectre {

// Only when the keys have doubled, so that the pass over them costs a constant for each.
void KeySet::pack_idle_keys(bool at_once) {
  const int64_t resident = plan_.options.resident_keys;
  if (!plan_.keeps_keys || plan_.plan.partition_by.empty()) return;
  if (!at_once && resident > 0 && std::ssize(keys_) < 2 * busy_keys_ + resident) return;
  for (auto entry = keys_.begin(); entry != keys_.end();) {
    const auto& [name, key] = *entry;
    const Extent rows{key.placed(key.kept), key.partition().end};
    if (key.history || key.alarm != kEndOfTime || !dormant_.can_hold(key.progress, rows.size())) {
      ++entry;
      continue;
    }
    dormant_.add(name, key.progress, store(), rows);
    rows_ -= key.weighed_rows;
    bytes_ -= key.weighed_bytes;
    entry = keys_.erase(entry);
  }
  busy_keys_ = std::ssize(keys_);
}

void KeySet::revive(Key& key, const DormantKeys::Record& record) {
  key.kept = key.progress.rows = record.progress.rows - record.rows;
  key.incoming = record.rows;
  space_.make_room(std::array{&key}, keys_);
  follow_table();
  const Row first = key.partition().end;
  dormant_.unpack_rows(record, space_.store(), first);
  space_.store().move_texts({first, first + record.rows}, texts_);
  key.progress = record.progress;
  key.incoming = 0;
  space_.publish(key);
  dormant_.remove(record);
  has_revived_ = true;
}

bool KeySet::load_dormant(const Store& source, Extent rows, const Progress& progress) {
  // Where windows hop in time, an idle key may yet have an alarm.
  const bool suits = plan_.keeps_keys && !plan_.plan.partition_by.empty() &&
                     !plan_.hops_in(WindowPlan::Measure::Distance) &&
                     dormant_.can_hold(progress, rows.size());
  if (!suits) return false;
  name_key(source, rows.begin);
  if (keys_.contains(name_) || dormant_.find(name_))
    throw std::invalid_argument("a key occurs twice");
  dormant_.add(name_, progress, source, rows);
  return true;
}

}  // namespace spectre
