#include "stream/keys/key_table.hpp"

#include <utility>

namespace spectre {

void KeyTable::name_key(const Store& source, Row row) {
  name_.clear();
  for (const int column : plan_.plan.partition_by) pack_key(source[column].at(row), name_);
}

Key& KeyTable::find_or_add(const Store& source, Row row) {
  name_key(source, row);
  const auto [key, is_new] = resident_.find_or_add(name_);
  if (is_new) {
    key.serial = serials_++;
    if (const auto record = dormant_.find(name_)) revive(key, *record);
  }
  return key;
}

void KeyTable::revive(Key& key, const DormantKeys::Record& record) {
  key.kept = key.progress.rows = record.progress.rows - record.rows;
  key.incoming = record.rows;
  space_.make_room(std::array{&key}, resident_);
  const Row first = key.partition().end;
  dormant_.unpack_rows(record, space_.store(), first);
  space_.store().move_texts({first, first + record.rows}, texts_);
  key.progress = record.progress;
  key.incoming = 0;
  space_.publish(key);
  dormant_.remove(record);
  has_revived_ = true;
}

bool KeyTable::load_dormant(const Store& source, Extent rows, const Progress& progress) {
  // Where windows hop in time, an idle key may yet have an alarm.
  if (!packs_keys() || plan_.hops_in(WindowPlan::Measure::Distance) ||
      !dormant_.can_hold(progress, rows.size())) {
    return false;
  }
  name_key(source, rows.begin);
  if (resident_.contains(name_) || dormant_.find(name_)) {
    throw std::invalid_argument("a key occurs twice");
  }
  dormant_.add(name_, progress, source, rows);
  return true;
}

// Only when the keys have doubled, so that the pass over them costs a constant for each.
void KeyTable::pack_idle_keys(Retention& retention, bool is_rollback) {
  const bool must_pack = std::exchange(has_revived_, false) && is_rollback;
  const int64_t least = plan_.options.resident_keys;
  const bool have_doubled = least == 0 || std::ssize(resident_) >= 2 * busy_keys_ + least;
  if (!packs_keys() || !(must_pack || have_doubled)) return;
  resident_.for_each([&](Key& key) {
    const Extent rows = key.stored_rows();
    if (key.history || key.alarm != kEndOfTime || !dormant_.can_hold(key.progress, rows.size()))
      return;
    dormant_.add(key.name, key.progress, space_.store(), rows);
    retention.account(key, {});
    changed_.on_packed(key);
    resident_.erase(key);
  });
  busy_keys_ = std::ssize(resident_);
}

}  // namespace spectre
