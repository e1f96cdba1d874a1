// Evaluates the keys that a push has touched.
#include <charconv>

#include "stream/keys/key_set.hpp"

namespace spectre {
namespace {

// Fewer rows are not worth waking a thread for.
constexpr int64_t kRowsPerTask = 1 << 13;
constexpr int64_t kLeastRowsToSpeculate = 1 << 16;
constexpr int64_t kRowsPerKey = 16;  // What turning to a key costs.
// Up to here, a window that is evaluated often is suspended even if it is cheap.
constexpr int64_t kSpareBytes = 64 << 20;

// The search names its start row by its place in the table.
LimitError with_arrival(const LimitError& error, const Store& store) {
  constexpr std::string_view kPrefix = "the search from row ";
  const std::string_view message = error.what();
  if (!message.starts_with(kPrefix)) return error;
  Row row = 1;
  const char* rest = std::from_chars(&message[kPrefix.size()], &message.back(), row).ptr;
  return {std::string(kPrefix) + std::to_string(store.arrival(row - 1) + 1) + rest, error.limit};
}

}  // namespace

std::vector<OutputBatch> KeySet::advance(Time watermark, const Effort& effort) {
  watermark_ = watermark;
  has_advanced_ = true;
  prepared_->table.open = watermark != kEndOfTime;
  plan_.plan.window.watermark = plan_.distance_of(watermark);
  wake(watermark);
  if (touched_.empty()) return {};
  try {
    open_gates(effort.team);
    return evaluate(effort);
  } catch (DataError& error) {
    if (error.row != kNoRow) error.row = store().arrival(error.row);
    throw;
  } catch (const LimitError& error) {
    throw with_arrival(error, store());
  }
}

void KeySet::wake(Time watermark) {
  if (watermark != kEndOfTime) {
    for (auto alarm = alarms_.begin(); alarm != alarms_.end() && alarm->first <= watermark;
         ++alarm) {
      enlist(*alarm->second);
    }
    return;
  }
  std::vector<Key*> waiting;
  for (auto& [name, key] : keys_) {
    if (!key.progress.open.empty()) waiting.push_back(&key);
  }
  std::ranges::sort(waiting, {}, &Key::serial);
  for (Key* key : waiting) enlist(*key);
}

void KeySet::open_gates(Team& team) {
  space_.refresh_views();
  // A lone key's index stays right for the rows that it covers, until they move.
  if (!plan_.plan.partition_by.empty() || touched_[0]->gated == 0) gates_.drop_indexes();
  ungated_.clear();
  for (const Key* key : touched_) {
    const Row first = std::max(key->progress.frontier(), key->gated - plan_.lookahead);
    if (first < key->progress.rows) ungated_.push_back({key->placed(first), key->partition().end});
  }
  gates_.compute(ungated_, team);
  for (Key* key : touched_) key->gated = key->progress.rows;
  if (gates_.admit_doubts()) {
    for (auto& [name, key] : keys_) drop_suspensions(key);
    lanes_.clear();
    gates_.drop_indexes();
  }
  is_indexed_ = !gates_.has_equalities();
  const int64_t rows_due = added_ + (watermark_ == kEndOfTime ? rows_ : 0);
  if (!is_indexed_ && rows_due * 16 >= store().capacity()) build_indexes(team);
}

void KeySet::build_indexes(Team& team) {
  gates_.build_indexes(plan_.plan.partition_by.empty() ? touched_[0]->partition().end : kEndless,
                       team);
  is_indexed_ = true;
  steps_since_indexing_ = 0;
}

// Small pushes get a new index once their searches have cost as much as one does.
bool KeySet::charge_for_index(int64_t steps, Team& team) {
  if (is_indexed_ || (steps_since_indexing_ += steps) * 8 < store().capacity()) return false;
  build_indexes(team);
  return true;
}

KeyWorker& KeySet::lane(size_t worker) {
  while (lanes_.size() <= worker) lanes_.emplace_back(context_);
  return lanes_[worker];
}

// One task is some keys for one worker, or one key for the whole team.
std::vector<OutputBatch> KeySet::evaluate(const Effort& effort) {
  const bool chooses = effort.strategy == Strategy::Auto && effort.team.size() > 1;
  const int64_t share = std::max(kRowsPerTask, added_ / (8 * effort.team.size()));
  std::vector<Key*> hot;
  std::vector<size_t> cuts{0};
  const auto is_hot = [&](const Key& key) {
    const int64_t added = key.progress.rows - before_[key.turn].rows;
    if (effort.strategy == Strategy::Speculative) return added > 0;
    return chooses && added >= kLeastRowsToSpeculate && added * effort.team.size() > added_ * 5 / 4;
  };
  std::vector<Key*> others;
  int64_t load = 0;
  for (Key* key : touched_) {
    if (key->progress.rows == 0) continue;
    (is_hot(*key) ? hot : others).push_back(key);
    load += key->progress.rows - before_[key->turn].rows + kRowsPerKey;
    if (chooses && load >= share && others.size() > cuts.back()) {
      cuts.push_back(others.size());
      load = 0;
    }
  }
  if (others.size() > cuts.back()) cuts.push_back(others.size());

  const size_t tasks = cuts.size() - 1;
  lane(tasks > 1 ? effort.team.size() - 1 : 0);
  context_.has_memory_to_spare = bytes_ < kSpareBytes;
  context_.charge = nullptr;
  if (!is_indexed_ && tasks <= 1) {
    context_.charge = [this, &effort](int64_t steps) {
      return charge_for_index(steps, effort.team);
    };
  }
  for (KeyWorker& each : lanes_) each.writer().on_new_rows();
  std::vector<OutputBatch> batches(tasks + 1);
  const auto take = [](KeyWorker& from) {
    return from.writer().is_empty() ? OutputBatch() : from.writer().take();
  };
  effort.team.for_each(tasks, [&](size_t task, int worker) {
    for (size_t i = cuts[task]; i < cuts[task + 1]; ++i)
      lanes_[worker].advance(*others[i], before_[others[i]->turn].rows, nullptr);
    batches[task] = take(lanes_[worker]);
  });
  if (tasks > 1) decision_ = {"parallel", effort.team.size(), "the partitions are independent"};
  for (Key* key : hot) lanes_[0].advance(*key, before_[key->turn].rows, &effort);
  if (!hot.empty() && lanes_[0].decision) decision_ = *lanes_[0].decision;
  batches.back() = take(lanes_[0]);
  std::erase_if(batches, [](const OutputBatch& batch) { return batch.rows.empty(); });
  return batches;
}

}  // namespace spectre
