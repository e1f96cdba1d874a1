// What stays of a key after a push.
#include <utility>

#include "stream/keys/key_set.hpp"
#include "stream/storage/row_order.hpp"

namespace spectre {
namespace {

constexpr int64_t kKeyBytes = sizeof(KeyMap::value_type) + 48;  // With the map's own.
constexpr int64_t kLeastRowsToShrink = 1 << 16;

}  // namespace

size_t KeySet::first_useful_checkpoint(const Key& key, Time horizon) const {
  if (horizon == kStartOfTime) return 0;
  const std::vector<KeyState>& all = key.history->states;
  const auto later = std::ranges::upper_bound(all, horizon, {}, &KeyState::watermark);
  return std::max<ptrdiff_t>(later - all.begin(), 1) - 1;
}

// Without one, the present state holds for every event that can still come.
bool KeySet::keeps_history(const Key& key, Time horizon) const {
  if (!key.history) return false;
  const Time evaluated = key.turn >= 0 && has_advanced_ ? watermark_ : key.history->watermark;
  return horizon == kStartOfTime || evaluated > horizon;
}

// A hopping window that holds the key's last row may have finished early, and must not open again.
Time KeySet::last_use(const Key& key) const {
  const WindowPlan& window = plan_.plan.window;
  if (!plan_.has_timers() || window.opens != WindowPlan::Opens::Every) return kStartOfTime;
  const Time last = RowOrder(plan_).time(store(), key.partition().end - 1);
  return plan_.has_real_clock() ? time_of(real_of(last) + window.size.real)
                                : last + plan_.time_reaching(window.size);
}

// Nothing, for a key that is finished.
KeySet::Weight KeySet::weigh(const Key& key, Time horizon) const {
  const Progress* oldest = &key.progress;
  int64_t bytes = kKeyBytes + key.progress.open.size() * (sizeof(OpenWindow) + sizeof(Suspension));
  if (oldest->rows == 0) return {};
  if (keeps_history(key, horizon)) {
    const size_t first = first_useful_checkpoint(key, horizon);
    oldest = &key.history->states[first].progress;
    bytes += (key.history->states.size() - first) * sizeof(KeyState);
  } else if (oldest->open.empty() && !plan_.keeps_keys && last_use(key) <= watermark_) {
    return {};
  }
  for (const Suspension& suspension : key.suspensions) {
    if (suspension.attempt) bytes += suspension.attempt->bytes();
  }
  return {key.progress.rows - std::max(key.kept, oldest->frontier() - plan_.lookback), bytes};
}

int64_t KeySet::bytes_after_commit(Time horizon) const {
  int64_t rows = rows_, bytes = bytes_;
  const auto reweigh = [&](const Key& key) {
    const Weight weight = weigh(key, horizon);
    rows += weight.rows - key.weighed_rows;
    bytes += weight.bytes - key.weighed_bytes;
  };
  for (const Key* key : touched_) reweigh(*key);
  for (const auto& [watermark, key] : histories_) {
    if (horizon == kStartOfTime || watermark > horizon) break;
    if (key->turn < 0) reweigh(*key);
  }
  return rows * (plan_.row_bytes + text_bytes_) + bytes + dormant_.bytes();
}

void KeySet::settle(Key& key, Time horizon) {
  const Weight weight = weigh(key, horizon);
  rows_ += weight.rows - std::exchange(key.weighed_rows, weight.rows);
  bytes_ += weight.bytes - std::exchange(key.weighed_bytes, weight.bytes);
  key.kept = key.progress.rows - weight.rows;
  if (weight.rows == 0 || !keeps_history(key, horizon)) {
    set_history(key, nullptr);
  } else {
    std::vector<KeyState>& all = key.history->states;
    all.erase(all.begin(), all.begin() + first_useful_checkpoint(key, horizon));
    if (key.turn >= 0 && has_advanced_) {
      auto entry = histories_.extract({key.history->watermark, &key});
      entry.value().first = key.history->watermark = watermark_;
      histories_.insert(histories_.end(), std::move(entry));
    }
  }
  Time alarm = kEndOfTime;
  if (weight.rows > 0 && plan_.has_timers()) {
    alarm = lane(0).next_closing(key, watermark_);
    if (const Time last = last_use(key); alarm == kEndOfTime && last > watermark_) alarm = last;
  }
  if (alarm != key.alarm) {
    if (key.alarm != kEndOfTime) alarms_.erase({key.alarm, &key});
    if (alarm != kEndOfTime) alarms_.insert(alarms_.end(), {alarm, &key});
    key.alarm = alarm;
  }
  key.turn = -1;
  key.incoming = 0;
  if (weight.rows == 0) return static_cast<void>(keys_.erase(keys_.find(*key.name)));
  if (!key.progress.open.empty() || plan_.plan.partition_by.empty()) return;
  key.progress.open.shrink_to_fit();
  key.suspensions.shrink_to_fit();
}

void KeySet::forgo_rollback() {
  for (KeyWorker& each : lanes_) {
    each.commit();
    stats_.add(std::exchange(each.stats, {}));
  }
}

void KeySet::commit(Time horizon) {
  forgo_rollback();
  space_.refresh_views();
  committed_watermark_ = watermark_;
  for (Key* key : touched_) {
    if (is_scratch_) {
      key->turn = -1;
    } else {
      settle(*key, horizon);
    }
  }
  touched_.clear();
  has_advanced_ = false;
  while (horizon != kStartOfTime && !histories_.empty() && histories_.begin()->first <= horizon) {
    settle(*histories_.begin()->second, horizon);
  }
  has_revived_ = false;
  if (!is_scratch_) pack_idle_keys(false);
  const int64_t wanted = std::max({rows_, std::exchange(added_, 0), kLeastRowsToShrink});
  if (is_scratch_ || store().capacity() <= 32 * wanted) return;
  space_.compact(keys_);
  follow_table();
  keys_.rehash(0);
  before_ = std::vector<Progress>();
}

void KeySet::clear() {
  roll_back();
  keys_.clear();
}

void KeySet::move_texts(TextPool& pool) {
  space_.move_texts(keys_, pool);
  follow_table();
  lanes_.clear();
}

}  // namespace spectre
