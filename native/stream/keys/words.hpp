// A key's state as 64-bit integers, in the layout that stream/saved_keys.hpp gives.
#pragma once

#include <utility>

#include "stream/keys/key.hpp"

namespace spectre {

using Words = std::vector<int64_t>;

inline void save(Time time, Words& words) {
  words.insert(words.end(), {static_cast<int64_t>(time), static_cast<int64_t>(time >> 64)});
}

inline void save(const KeyState& state, bool has_quiet_periods, Words& words) {
  const Progress& progress = state.progress;
  words.insert(words.end(), {progress.rows, progress.next.first, progress.next.ordinal,
                             progress.matches, progress.covered});
  save(state.watermark, words);
  words.push_back(progress.open.size());
  progress.open.for_each([&](const OpenWindow& window) {
    words.insert(words.end(), {window.id.first, window.id.ordinal, window.reported});
  });
  words.push_back(std::ssize(state.consumed));
  words.insert(words.end(), state.consumed.begin(), state.consumed.end());
  if (has_quiet_periods) save(progress.quiet_until, words);
}

// Throws std::invalid_argument at nonsense.
class WordReader {
 public:
  explicit WordReader(std::span<const int64_t> words) : words_(words) {}

  bool is_done() const { return words_.empty(); }

  int64_t next(int64_t least = 0, int64_t most = kEndless / 4) {
    if (words_.empty() || words_[0] < least || words_[0] > most) {
      throw std::invalid_argument("the state of a key is out of range");
    }
    return std::exchange(words_, words_.subspan(1))[0];
  }

  Time time() {
    const auto low = static_cast<uint64_t>(next(~kEndless, kEndless));
    return Wide{next(~kEndless, kEndless)} << 64 | low;
  }

  // No row before `floor` may be looked at.
  KeyState state(Extent rows, Row floor, bool covers, bool has_quiet_periods) {
    KeyState state;
    Progress& progress = state.progress;
    const Row end = progress.rows = next(rows.begin, rows.end);
    progress.next = {next(floor, end), next()};
    progress.matches = next();
    progress.covered = next(covers ? floor : 0, end);
    state.watermark = time();
    for (int64_t left = next(); left > 0; --left) {
      floor = next(floor, std::min(end - 1, progress.next.first));
      progress.open.push_back({{floor, next()}, next()});
    }
    for (int64_t left = next(); left > 0; --left) {
      state.consumed.push_back(next(progress.frontier(), end - 1));
    }
    if (has_quiet_periods) progress.quiet_until = time();
    return state;
  }

 private:
  std::span<const int64_t> words_;
};

}  // namespace spectre
