#include "stream/saved_keys.hpp"

#include <cmath>
#include <utility>

namespace spectre {
namespace {

void save(Time time, std::vector<int64_t>& words) {
  words.insert(words.end(), {static_cast<int64_t>(time), static_cast<int64_t>(time >> 64)});
}

void save(const KeyState& state, const StreamPlan& plan, std::vector<int64_t>& words) {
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
  if (plan.has_quiet_periods()) save(progress.quiet_until, words);
}

double at_or_before(Time alarm, const StreamPlan& plan) {
  if (alarm == kEndOfTime) return HUGE_VAL;
  return plan.has_real_clock() ? real_of(alarm)
                               : std::nextafter(static_cast<double>(alarm), -HUGE_VAL);
}

class Reader {
 public:
  explicit Reader(std::span<const int64_t> words) : words_(words) {}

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
  KeyState state(Extent rows, Row floor, const StreamPlan& plan) {
    KeyState state;
    Progress& progress = state.progress;
    const Row end = progress.rows = next(rows.begin, rows.end);
    progress.next = {next(floor, end), next()};
    progress.matches = next();
    progress.covered = next(plan.plan.rows == RowsPerMatch::AllWithUnmatched ? floor : 0, end);
    state.watermark = time();
    for (int64_t left = next(); left > 0; --left) {
      floor = next(floor, std::min(end - 1, progress.next.first));
      progress.open.push_back({{floor, next()}, next()});
    }
    for (int64_t left = next(); left > 0; --left) {
      state.consumed.push_back(next(progress.frontier(), end - 1));
    }
    if (plan.has_quiet_periods()) progress.quiet_until = time();
    return state;
  }

 private:
  std::span<const int64_t> words_;
};

}  // namespace

SavedKeys save_keys(const KeySet& keys, const StreamPlan& plan) {
  std::vector<const Key*> all;
  for (const auto& [name, key] : keys.table().resident()) all.push_back(&key);
  std::ranges::sort(all, {}, &Key::serial);
  SavedKeys saved;
  const auto end_key = [&](int64_t rows, Time alarm) {
    saved.word_ends.push_back(std::ssize(saved.words));
    saved.row_ends.push_back((saved.row_ends.empty() ? 0 : saved.row_ends.back()) + rows);
    saved.alarms.push_back(at_or_before(alarm, plan));
  };
  for (const Key* key : all) {
    const auto earlier = key->history ? std::span(key->history->states) : std::span<KeyState>();
    saved.words.insert(saved.words.end(), {key->kept, std::ssize(earlier) + 1});
    for (const KeyState& state : earlier) save(state, plan, saved.words);
    save(keys.space().state_of(*key), plan, saved.words);
    for (Row row = key->kept; row < key->progress.rows; ++row)
      saved.rows.push_back(key->placed(row));
    end_key(key->stored_rows().size(), key->alarm);
  }
  keys.table().dormant().for_each([&](const DormantKeys::Record& record) {
    saved.words.insert(saved.words.end(), {record.progress.rows - record.rows, 1});
    save({record.progress, {}}, plan, saved.words);
    end_key(record.rows, kEndOfTime);
  });
  return saved;
}

Row load_keys(std::span<const int64_t> words, const Store& source, Extent rows,
              const StreamPlan& plan, KeySet& keys) {
  for (Reader reader(words); !reader.is_done();) {
    const Row kept = reader.next();
    const Row floor = kept == 0 ? 0 : kept + plan.lookback;
    auto history = std::make_unique<History>();
    Extent possible{kept, kept + rows.size()};
    for (int64_t left = reader.next(1); left > 0; --left) {
      possible.begin =
          history->states.emplace_back(reader.state(possible, floor, plan)).progress.rows;
    }
    const KeyState present = std::move(history->states.back());
    history->states.pop_back();
    history->watermark = present.watermark;
    const Extent own{rows.begin, rows.begin + present.progress.rows - kept};
    if (own.size() == 0) throw std::invalid_argument("a key has no rows");
    rows.begin = own.end;
    if (history->states.empty() && keys.table().load_dormant(source, own, present.progress))
      continue;
    keys.load(source, own, kept, present, history->states.empty() ? nullptr : std::move(history));
  }
  return rows.begin;
}

}  // namespace spectre
