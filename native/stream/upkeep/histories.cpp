#include "stream/upkeep/histories.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsPerState = 16;

}  // namespace

// States are spaced so that they cost a constant for each row.
void Histories::remember(Key& key) {
  const Progress& now = key.progress;
  if (!key.history) return set(key, std::make_unique<History>(History{{space_.state_of(key)}}));
  const int64_t size =
      (now.rows - now.frontier()) / 4 + now.open.size() + (key.tracks ? key.tracks->size() / 4 : 0);
  const int64_t rows_since = now.rows - key.history->states.back().progress.rows;
  if (rows_since >= std::max(kLeastRowsPerState, size)) {
    key.history->states.push_back(space_.state_of(key));
  }
}

void Histories::set(Key& key, std::unique_ptr<History> history) {
  if (key.history) keys_.erase({key.history->watermark, &key});
  key.history = std::move(history);
  if (key.history) keys_.insert({key.history->watermark, &key});
}

std::span<const KeyState> Histories::useful_states(const Key& key, PushEnd end) {
  if (!key.history) return {};
  const std::span<const KeyState> all = key.history->states;
  if (end.horizon == kStartOfTime) return all;
  if ((end.has_evaluated(key) ? end.watermark : key.history->watermark) <= end.horizon) return {};
  const auto later = std::ranges::upper_bound(all, end.horizon, {}, &KeyState::watermark);
  return all.subspan(std::max<ptrdiff_t>(later - all.begin(), 1) - 1);
}

void Histories::keep_useful_states(Key& key, PushEnd end) {
  const size_t useful = useful_states(key, end).size();
  if (useful == 0) return set(key, nullptr);
  std::vector<KeyState>& all = key.history->states;
  all.erase(all.begin(), all.end() - useful);
  if (!end.has_evaluated(key)) return;
  auto entry = keys_.extract({key.history->watermark, &key});
  entry.value().first = key.history->watermark = end.watermark;
  keys_.insert(keys_.end(), std::move(entry));
}

}  // namespace spectre
