#include "stream/saved_keys.hpp"

#include <bit>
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

struct ChosenKeys {
  std::vector<const Key*> resident;
  std::vector<DormantKeys::Record> dormant;
  std::vector<std::string_view> gone;
};

ChosenKeys all_of(const KeyTable& table) {
  std::vector<std::pair<int64_t, const Key*>> by_serial;
  table.resident().for_each([&](const Key& key) { by_serial.emplace_back(key.serial, &key); });
  std::ranges::sort(by_serial);
  ChosenKeys keys;
  for (const auto& [serial, key] : by_serial) keys.resident.push_back(key);
  table.dormant().for_each([&](const auto& record) { keys.dormant.push_back(record); });
  return keys;
}

ChosenKeys changed_of(const KeyTable& table) {
  ChosenKeys keys;
  std::ranges::copy_if(table.changed().resident(), std::back_inserter(keys.resident),
                       [](const Key* key) { return key != nullptr; });
  for (const std::string& name : table.changed().departed()) {
    if (const auto record = table.dormant().find(name)) {
      keys.dormant.push_back(*record);
    } else if (!table.resident().contains(name)) {
      keys.gone.push_back(name);
    }
  }
  return keys;
}

}  // namespace

SavedRows save_keys(Number number, const Keying& keying, SavedScope scope, SavedKeys& saved) {
  const KeySet& keys = keying.keys;
  const StreamPlan& plan = keying.plan;
  const ChosenKeys chosen =
      scope == SavedScope::Changed ? changed_of(keys.table()) : all_of(keys.table());
  const auto end_key = [&](std::string_view name, int64_t rows, Time alarm) {
    saved.word_ends.push_back(std::ssize(saved.words));
    saved.row_ends.push_back((saved.row_ends.empty() ? 0 : saved.row_ends.back()) + rows);
    saved.alarms.push_back(at_or_before(alarm, plan));
    if (scope == SavedScope::All) return;
    const auto prefix = std::bit_cast<std::array<char, sizeof number>>(number);
    saved.names.insert(saved.names.end(), prefix.begin(), prefix.end());
    saved.names.insert(saved.names.end(), name.begin(), name.end());
    saved.name_ends.push_back(std::ssize(saved.names));
  };
  int64_t dormant_rows = 0;
  for (const DormantKeys::Record& record : chosen.dormant) dormant_rows += record.rows;
  SavedRows rows{{}, Store(plan.kinds, dormant_rows), dormant_rows};
  for_each_key(chosen.resident, nullptr, [&](const Key& key) {
    const auto earlier = key.history ? std::span(key.history->states) : std::span<KeyState>();
    if (plan.options.serves_rules) saved.words.push_back(number);
    saved.words.insert(saved.words.end(), {key.kept, std::ssize(earlier) + 1});
    for (const KeyState& state : earlier) save(state, plan, saved.words);
    save(keys.space().state_of(key), plan, saved.words);
    for (Row row = key.kept; row < key.progress.rows; ++row) {
      rows.resident.push_back(key.placed(row));
    }
    end_key(key.name, key.stored_rows().size(), key.alarm);
  });
  for (Row next = 0; const DormantKeys::Record& record : chosen.dormant) {
    saved.words.insert(saved.words.end(), {record.progress.rows - record.rows, 1});
    save({record.progress, {}}, plan, saved.words);
    keys.table().dormant().unpack_rows(record, rows.dormant, next);
    next += record.rows;
    end_key(record.name, record.rows, kEndOfTime);
  }
  for (const std::string_view name : chosen.gone) end_key(name, 0, kEndOfTime);
  return rows;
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
