#include "stream/keys/key_set.hpp"

namespace spectre {
namespace {

std::unique_ptr<Prepared> prepare(const StreamPlan& plan, Accelerators accelerators,
                                  Interrupt& interrupt) {
  Table table;
  table.open = true;
  for (const Kind kind : plan.kinds) table.columns.emplace_back(kind);
  Team team(1, interrupt);
  return std::make_unique<Prepared>(plan.plan, std::move(table), accelerators, team);
}

}  // namespace

KeySet::KeySet(StreamPlan& plan, TextPool& texts, Accelerators accelerators, Interrupt& interrupt,
               bool is_scratch)
    : plan_(plan),
      texts_(texts),
      is_scratch_(is_scratch),
      prepared_(prepare(plan, accelerators, interrupt)),
      space_(plan, prepared_->table),
      gates_(*prepared_),
      measures_(prepared_->compile(plan.plan.measures, Shape::Gather)),
      context_{plan, *prepared_, measures_, space_.consumed(), interrupt},
      dormant_(plan) {}

void KeySet::name_key(const Store& source, Row row) {
  name_.clear();
  for (const int column : plan_.plan.partition_by) pack_key(source[column].at(row), name_);
}

Key& KeySet::find_or_add(const Store& source, Row row) {
  name_key(source, row);
  const auto [entry, is_new] = keys_.try_emplace(name_);
  if (is_new) {
    entry->second.name = &entry->first;
    entry->second.serial = serials_++;
    if (const auto record = dormant_.find(name_)) revive(entry->second, *record);
  }
  return entry->second;
}

void KeySet::enlist(Key& key) {
  if (key.turn >= 0) return;
  if (before_.size() == touched_.size()) before_.emplace_back();
  before_[touched_.size()] = key.progress;
  touched_.push_back(&key);
  key.turn = static_cast<int32_t>(touched_.size() - 1);
  if (plan_.options.repairs && !is_scratch_) remember(key);
}

Key& KeySet::touch(const Store& source, Row row) {
  Key& key = find_or_add(source, row);
  enlist(key);
  return key;
}

void KeySet::make_room() {
  space_.make_room(touched_, keys_);
  follow_table();
}

void KeySet::follow_table() {
  if (gates_.resize()) lanes_.clear();
}

void KeySet::append(Key& key, const Store& source, Extent rows) {
  space_.store().copy(key.partition().end, source, rows);
  count_in(key, rows.size());
}

void KeySet::append(Key& key, const Store& source, std::span<const Row> rows) {
  space_.store().gather(key.partition().end, source, rows);
  count_in(key, std::ssize(rows));
}

void KeySet::count_in(Key& key, int64_t rows) {
  key.progress.rows += rows;
  key.incoming -= rows;
  added_ += rows;
  space_.publish(key);
}

void KeySet::roll_back() {
  for (KeyWorker& each : lanes_) each.roll_back();
  if (has_advanced_) lanes_.clear();  // A writer may be in the middle of a block.
  watermark_ = committed_watermark_;
  for (Key* key : touched_) {
    drop_suspensions(*key);
    key->progress = before_[key->turn];
    key->gated = 0;
    space_.publish(*key);
  }
  has_advanced_ = false;
  const bool has_revived = has_revived_;
  commit(kStartOfTime);
  if (has_revived) pack_idle_keys(true);  // Or they would weigh more than before the push.
}

}  // namespace spectre
