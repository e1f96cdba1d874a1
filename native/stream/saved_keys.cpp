#include "stream/saved_keys.hpp"

#include <cmath>
#include <utility>

#include "stream/rules/state/saved_tracks.hpp"

namespace spectre {
namespace {

void save(const KeyState& state, const StreamPlan& plan, Words& words) {
  plan.options.serves_rules ? save_with_tracks(state, words)
                            : save(state, plan.has_quiet_periods(), words);
}

double at_or_before(Time alarm, const StreamPlan& plan) {
  if (alarm == kEndOfTime) return HUGE_VAL;
  return plan.has_real_clock() ? real_of(alarm)
                               : std::nextafter(static_cast<double>(alarm), -HUGE_VAL);
}

KeyState read_state(WordReader& reader, Extent rows, Row kept, const StreamPlan& plan) {
  if (plan.options.serves_rules) return read_with_tracks(reader, rows, kept);
  return reader.state(rows, kept == 0 ? 0 : kept + plan.lookback,
                      plan.plan.rows == RowsPerMatch::AllWithUnmatched, plan.has_quiet_periods());
}

}  // namespace

std::vector<Row> save_keys(Number number, const Keying& keying, SavedKeys& saved) {
  const KeySet& keys = keying.keys;
  const StreamPlan& plan = keying.plan;
  std::vector<const Key*> all;
  for (const auto& [name, key] : keys.table().resident()) all.push_back(&key);
  std::ranges::sort(all, {}, &Key::serial);
  std::vector<Row> stored;
  const auto end_key = [&](int64_t rows, Time alarm) {
    saved.word_ends.push_back(std::ssize(saved.words));
    saved.row_ends.push_back((saved.row_ends.empty() ? 0 : saved.row_ends.back()) + rows);
    saved.alarms.push_back(at_or_before(alarm, plan));
  };
  for (const Key* key : all) {
    const auto earlier = key->history ? std::span(key->history->states) : std::span<KeyState>();
    if (plan.options.serves_rules) saved.words.push_back(number);
    saved.words.insert(saved.words.end(), {key->kept, std::ssize(earlier) + 1});
    for (const KeyState& state : earlier) save(state, plan, saved.words);
    save(keys.space().state_of(*key), plan, saved.words);
    for (Row row = key->kept; row < key->progress.rows; ++row) stored.push_back(key->placed(row));
    end_key(key->stored_rows().size(), key->alarm);
  }
  keys.table().dormant().for_each([&](const DormantKeys::Record& record) {
    saved.words.insert(saved.words.end(), {record.progress.rows - record.rows, 1});
    save({record.progress, {}}, plan, saved.words);
    end_key(record.rows, kEndOfTime);
  });
  return stored;
}

Row load_keys(std::span<const int64_t> words, const Store& source, Extent rows,
              const StreamPlan& plan, Keyings& keyings) {
  for (WordReader reader(words); !reader.is_done();) {
    const auto keying = keyings.find(plan.options.serves_rules ? read_number(reader) : 0);
    const Row kept = reader.next();
    auto history = std::make_unique<History>();
    Extent possible{kept, kept + rows.size()};
    for (int64_t left = reader.next(1); left > 0; --left) {
      possible.begin =
          history->states.emplace_back(read_state(reader, possible, kept, plan)).progress.rows;
    }
    const KeyState present = std::move(history->states.back());
    history->states.pop_back();
    history->watermark = present.watermark;
    const Extent own{rows.begin, rows.begin + present.progress.rows - kept};
    if (own.size() == 0) throw std::invalid_argument("a key has no rows");
    rows.begin = own.end;
    if (keying == keyings.end()) continue;  // Its rules are gone.
    KeySet& keys = keying->second.keys;
    if (history->states.empty() && keys.table().load_dormant(source, own, present.progress))
      continue;
    keys.load(source, own, kept, present, history->states.empty() ? nullptr : std::move(history));
  }
  return rows.begin;
}

Words as_keys_of_rule(std::span<const int64_t> words, const StreamPlan& plan, Number keying,
                      Number pool) {
  Words adopted;
  for (WordReader reader(words); !reader.is_done();) {
    const Row kept = reader.next();
    const int64_t states = reader.next(1);
    adopted.insert(adopted.end(), {keying, kept, states});
    for (int64_t left = states; left > 0; --left) {
      save_with_tracks(as_track(read_state(reader, {kept, kEndless}, kept, plan), pool), adopted);
    }
  }
  return adopted;
}

}  // namespace spectre
