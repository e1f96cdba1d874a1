// What a live stream holds: for snapshots, and for those who ask.
#include <numeric>

#include "stream/live_stream.hpp"
#include "stream/matching/query_matching.hpp"

namespace spectre {
namespace {

constexpr size_t kRowsPerPiece = 1 << 18;

}  // namespace

LiveStream::Saved LiveStream::save(std::span<const ResultColumn> result_columns, SavedScope scope) {
  Saved saved;
  const auto add = [&](const Store& store, std::span<const Row> rows) {
    for (size_t at = 0; at < rows.size(); at += kRowsPerPiece) {
      const auto piece = rows.subspan(at, std::min(kRowsPerPiece, rows.size() - at));
      saved.rows.push_back(
          fetch_result_columns({{piece.begin(), piece.end()}, {}}, store, result_columns));
    }
  };
  for (auto& [number, keying] : keyings_) {
    const SavedRows rows = save_keys(number, keying, scope, saved.keys);
    add(keying.keys.store(), rows.resident);
    std::vector<Row> dormant(rows.dormant_count);
    std::iota(dormant.begin(), dormant.end(), Row{0});
    add(rows.dormant, dormant);
    if (scope != SavedScope::All) keying.keys.table().note_all_saved();
  }
  std::vector<Row> waiting;
  for (const Extent rows : buffer_.held()) {
    for (Row row = rows.begin; row < rows.end; ++row) waiting.push_back(row);
  }
  add(buffer_.store(), waiting);
  return saved;
}

void LiveStream::load(const Batches& batches, std::span<const int64_t> arrivals,
                      std::span<const int64_t> words, Time watermark, Time horizon,
                      int64_t events) {
  read(batches, buffer_.store(), buffer_.stage(batches.rows()));
  const Extent rows = buffer_.staged();
  if (rows.size() != std::ssize(arrivals)) throw std::invalid_argument("a row has no number");
  std::ranges::copy(arrivals, &buffer_.store().arrival(rows.begin));
  for (auto& [number, keying] : keyings_) keying.keys.set_watermark(watermark);
  const Row taken = load_keys(words, buffer_.store(), rows, plan_, keyings_);
  if (taken < rows.end && !plan_.options.clocked) throw std::invalid_argument("a row has no key");
  buffer_.pass_over(taken - rows.begin);
  if (plan_.options.clocked) buffer_.admit(kStartOfTime, late_);
  pending_ = {watermark, horizon, events, total_size(buffer_.held_at(watermark))};
  commit();
}

std::vector<int64_t> LiveStream::arrivals() const {
  std::vector<int64_t> numbers;
  const auto add = [&](const Store& store, Extent rows) {
    numbers.insert(numbers.end(), &store.arrival(rows.begin), &store.arrival(rows.end));
  };
  for (const auto& [number, keying] : keyings_) {
    const KeyTable& table = keying.keys.table();
    const Store& store = keying.keys.store();
    table.resident().for_each([&](const Key& key) { add(store, key.stored_rows()); });
    add(table.dormant().unpack_all(), {0, table.dormant().rows()});
  }
  for (const Extent rows : buffer_.held()) add(buffer_.store(), rows);
  return numbers;
}

const LiveQuery& LiveStream::query() const {
  return dynamic_cast<const QueryMatching&>(keyings_.at(0).keys.matching()).query();
}

Time LiveStream::next_alarm() const {
  Time next = buffer_.earliest();
  for (const auto& [number, keying] : keyings_) next = std::min(next, keying.keys.next_alarm());
  return next;
}

int64_t LiveStream::rows() const {
  int64_t total = buffer_.size();
  for (const auto& [number, keying] : keyings_) {
    total += keying.keys.rows() + keying.keys.table().dormant().rows();
  }
  return total;
}

int64_t LiveStream::open_windows() const {
  int64_t total = 0;
  for (const auto& [number, keying] : keyings_) total += keying.keys.open_windows();
  return total;
}

int64_t LiveStream::rows_rerun() const {
  int64_t total = 0;
  for (const auto& [number, keying] : keyings_) {
    if (keying.repair) total += keying.repair->rows_rerun();
  }
  return total;
}

}  // namespace spectre
