#include "stream/key_set.hpp"

#include <utility>

#include "stream/matching/live_query.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsToShrink = 1 << 16;

}  // namespace

KeySet::KeySet(StreamPlan& plan, TextPool& texts, Accelerators accelerators, Interrupt& interrupt,
               const Matching::Maker& make_matching, bool is_scratch)
    : plan_(plan),
      is_scratch_(is_scratch),
      input_(empty_input(plan, accelerators, interrupt)),
      matching_(make_matching({input_, consumed_, is_scratch})),
      space_(plan, input_.table, consumed_),
      table_(plan, space_, texts),
      histories_(space_),
      retention_(plan, space_) {
  matching_->follow_table();
}

Key& KeySet::touch(Key& key) {
  if (touched_.add(key) && plan_.options.repairs && !is_scratch_) histories_.remember(key);
  return key;
}

void KeySet::append(Key& key, const Store& source, Extent rows) {
  store().copy(key.partition().end, source, rows);
  count_in(key, rows.size());
}

void KeySet::append(Key& key, const Store& source, std::span<const Row> rows) {
  store().gather(key.partition().end, source, rows);
  count_in(key, std::ssize(rows));
}

void KeySet::count_in(Key& key, int64_t rows) {
  key.progress.rows += rows;
  key.incoming -= rows;
  touched_.count_rows(rows);
  space_.publish(key);
}

std::vector<Piece> KeySet::advance(Time watermark, const Effort& effort) {
  watermark_ = watermark;
  has_advanced_ = true;
  input_.table.open = watermark != kEndOfTime;
  plan_.plan.window.watermark = plan_.distance_of(watermark);
  wake(watermark);
  if (touched().empty()) return {};
  matching_->follow_table();
  space_.refresh_views();
  const Matching::Push push{touched_,           table_.resident(), store(),
                            retention_.total(), watermark,         effort};
  return with_arrivals(store(), [&] { return matching_->evaluate(push); });
}

std::vector<Survey> KeySet::survey(Team& team) {
  input_.table.open = true;
  plan_.plan.window.watermark = plan_.distance_of(watermark_);
  matching_->follow_table();
  space_.refresh_views();
  return matching_->survey({busy_keys(), table_.resident(), store(), watermark_, team});
}

std::vector<Key*> KeySet::busy_keys() {
  std::vector<Key*> busy;
  table_.resident().for_each([&](Key& key) {
    if (!key.is_idle()) busy.push_back(&key);
  });
  std::ranges::sort(busy, {}, &Key::serial);
  return busy;
}

void KeySet::wake(Time watermark) {
  if (watermark != kEndOfTime)
    return alarms_.for_each_due(watermark, [&](Key& key) { touch(key); });
  for (Key* key : busy_keys()) touch(*key);
}

Weight KeySet::weight_after_commit(Time horizon) const {
  const PushEnd end{watermark_, horizon, has_advanced_};
  Weight total = retention_.total();
  for_each_key(touched(), nullptr,
               [&](const Key& key) { total += retention_.weigh(key, end) - key.weight; });
  histories_.for_each_expired(horizon, [&](const Key& key) {
    if (key.turn < 0) total += retention_.weigh(key, end) - key.weight;
  });
  return total;
}

// Leaves just what must stay of the key.
void KeySet::settle(Key& key, PushEnd end) {
  retention_.account(key, retention_.weigh(key, end));
  if (key.weight.rows == 0) {
    histories_.set(key, nullptr);
    alarms_.set(key, kEndOfTime);
    return table_.erase(key);
  }
  table_.note_change(key);
  key.kept = key.progress.rows - key.weight.rows;
  if (key.tracks && key.tracks->empty()) key.tracks.reset();
  histories_.keep_useful_states(key, end);
  if (plan_.has_timers()) {
    const Time closing = matching_->next_closing(key, watermark_), last = retention_.last_use(key);
    alarms_.set(key, closing == kEndOfTime && last > watermark_ ? last : closing);
  }
  key.turn = -1;
  key.incoming = 0;
  if (!key.progress.open.empty() || plan_.plan.partition_by.empty()) return;
  key.progress.open.shrink_to_fit();
  key.pursuits.shrink_to_fit();
}

void KeySet::end_push(Time horizon, bool is_rollback) {
  forgo_rollback();
  matching_->follow_table();
  space_.refresh_views();
  committed_watermark_ = watermark_;
  const PushEnd end{watermark_, horizon, std::exchange(has_advanced_, false)};
  const int64_t added = touched_.rows_added();
  for_each_key(touched(), &store(), [&](Key& key) {
    key.progress.open.sweep(key.pursuits);
    if (is_scratch_) {
      key.turn = -1;
    } else {
      settle(key, end);
    }
  });
  touched_.clear();
  if (is_scratch_) return;
  histories_.for_each_expired(horizon, [&](Key& key) { settle(key, end); });
  table_.pack_idle_keys(retention_, is_rollback);
  if (store().capacity() <= 32 * std::max({rows(), added, kLeastRowsToShrink})) return;
  space_.compact(table_.resident());
  matching_->follow_table();
  table_.resident().shrink_index();
  touched_.shrink();
}

void KeySet::roll_back() {
  matching_->roll_back();
  // A writer may be in the middle of a block.
  if (std::exchange(has_advanced_, false)) matching_->forget_rows();
  watermark_ = committed_watermark_;
  for (Key* key : touched()) {
    drop_pursuits(*key);
    touched_.restore(*key);
    key->gated = 0;
    key->sampled_until = std::min(key->sampled_until, watermark_);
    space_.publish(*key);
  }
  end_push(kStartOfTime, true);
}

Key& KeySet::load(const Store& source, Extent rows, Row kept, const KeyState& state,
                  std::unique_ptr<History> history) {
  Key& key = table_.find_or_add(source, rows.begin);
  if (key.progress.rows > 0 || key.turn >= 0) throw std::invalid_argument("a key occurs twice");
  touched_.add(key);
  key.kept = key.progress.rows = kept;
  key.incoming = rows.size();
  space_.make_room(std::array{&key}, table_.resident());
  space_.revise(key, kept, source, rows, state);
  histories_.set(key, std::move(history));
  key.sighted = key.progress.rows;
  return key;
}

void KeySet::review(Time horizon, const std::function<void(Key&)>& change) {
  table_.resident().for_each([&](Key& key) {
    touched_.add(key);
    change(key);
  });
  commit(horizon);
  touched_.shrink();
}

void KeySet::clear() {
  roll_back();
  table_.resident() = {};
}

void KeySet::move_texts(TextPool& pool) {
  space_.move_texts(table_.resident(), pool);
  matching_->follow_table();
  matching_->forget_rows();
}

}  // namespace spectre
