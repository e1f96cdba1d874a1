#include "stream/intake/distributor.hpp"

#include <utility>

namespace spectre {
namespace {

// Finds the keys that a batch repeats by the bits of their one column, without encoding them.
class RecentKeys {
 public:
  RecentKeys(const Cells& cells, int64_t rows)
      : cells_(cells), entries_(std::bit_ceil<size_t>(std::min<int64_t>(rows, 1 << 15))) {}

  static bool suits(const Cells& cells) {
    return cells.kind() == Kind::Int || cells.kind() == Kind::Text;
  }

  template <class Find>
  int32_t turn_of(Row row, Find find) {
    if (cells_.is_null(row)) return find();
    const auto [bits, size] = bits_of(row);
    Entry& entry = entries_[Hasher()(bits) & (entries_.size() - 1)];
    if (entry.turn < 0 || entry.bits != bits || entry.size != size) entry = {bits, size, find()};
    return entry.turn;
  }

 private:
  struct Entry {
    uint64_t bits = 0;
    uint32_t size = 0;
    int32_t turn = -1;
  };

  // A long text stands for itself by its address, which a dictionary's rows share.
  std::pair<uint64_t, uint32_t> bits_of(Row row) const {
    if (cells_.kind() == Kind::Int) return {cells_.as<uint64_t>()[row], 0};
    const std::string_view text = cells_.as<std::string_view>()[row];
    const auto size = static_cast<uint32_t>(text.size());
    if (size > TextPool::kReadable) return {reinterpret_cast<uintptr_t>(text.data()), size};
    uint64_t bytes;
    std::memcpy(&bytes, text.data(), sizeof bytes);
    return {bytes & first_lanes(8 * size), size};
  }

  const Cells& cells_;
  std::vector<Entry> entries_;
};

}  // namespace

void Distributor::distribute(const Store& source, std::span<const Extent> rows) {
  if (rows.empty()) return;
  if (!plan_.plan.partition_by.empty() || total_size(rows) < 8 * std::ssize(rows) - 8) {
    group(source, rows);
    return hand_out(source);
  }
  Key& key = keys_.touch(source, rows[0].begin);
  key.incoming = total_size(rows);
  keys_.make_room();
  for (const Extent extent : rows) keys_.append(key, source, extent);
}

// A counting sort. These keys are the first that the push touches.
void Distributor::group(const Store& source, std::span<const Extent> rows) {
  const std::vector<int>& columns = plan_.plan.partition_by;
  const int64_t total = total_size(rows);
  std::optional<RecentKeys> recent;
  if (columns.size() == 1 && total >= kLanes && RecentKeys::suits(source[columns[0]])) {
    recent.emplace(source[columns[0]], total);
  }
  turns_.resize(total);
  ends_.clear();
  size_t at = 0;
  for (const Extent extent : rows) {
    for (Row row = extent.begin; row < extent.end; ++row) {
      const auto find = [&] {
        const int32_t turn = keys_.touch(source, row).turn;
        if (turn == std::ssize(ends_)) ends_.push_back(0);
        return turn;
      };
      const int32_t turn = turns_[at++] = recent ? recent->turn_of(row, find) : find();
      ++ends_[turn];
    }
  }
  int64_t next = 0;
  for (Key* key : keys_.touched()) {
    key->incoming = std::exchange(ends_[key->turn], next);
    next += key->incoming;
  }
  grouped_.resize(total);
  at = 0;
  for (const Extent extent : rows) {
    for (Row row = extent.begin; row < extent.end; ++row) grouped_[ends_[turns_[at++]]++] = row;
  }
}

void Distributor::hand_out(const Store& source) {
  keys_.make_room();
  for_each_key(keys_.touched(), &keys_.store(),
               [&](Key& key) { keys_.append(key, source, rows_of(key)); });
}

void Distributor::sort(std::span<Row> rows, const Store& source) const {
  const auto is_before = [&](Row a, Row b) { return order_.compare(source, a, source, b) < 0; };
  if (!std::ranges::is_sorted(rows, is_before)) std::ranges::stable_sort(rows, is_before);
}

void Distributor::settle_ties_and_distribute(const Store& source, std::span<const Extent> rows) {
  if (rows.empty()) return;
  group(source, rows);
  for (Key* key : keys_.touched()) sort(rows_of(*key), source);
  hand_out(source);
}

bool Distributor::is_late(const Key& key, const Store& source, Row row) const {
  return key.progress.rows > 0 && !plan_.plan.order_by.empty() &&
         order_.compare(source, row, keys_.store(), key.partition().end - 1) < 0;
}

void Distributor::sort_and_distribute(const Store& source, Extent rows, std::vector<Row>& late) {
  if (rows.size() == 0) return;
  runs_.clear();
  order_.find_runs(source, rows, runs_);
  const bool is_sorted = runs_.size() == 1;
  if (is_sorted && plan_.plan.partition_by.empty() &&
      !is_late(keys_.touch(source, rows.begin), source, rows.begin)) {
    return distribute(source, runs_);
  }
  group(source, {&rows, 1});
  for (Key* key : keys_.touched()) {
    const std::span<Row> own = rows_of(*key);
    if (!is_sorted) sort(own, source);
    for (size_t i = 0; i < own.size() && is_late(*key, source, own[i]); ++i) {
      late.push_back(own[i]);
      --key->incoming;
    }
  }
  hand_out(source);
}

}  // namespace spectre
