#include "stream/keys/dormant_keys.hpp"

#include <utility>

namespace spectre {
namespace {

constexpr int kOffsetBits = 40;
constexpr uint64_t kOffsets = first_lanes(kOffsetBits);

size_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }

std::vector<int> columns_read_later(const StreamPlan& stream) {
  const Plan& plan = stream.plan;
  std::vector<bool> is_read(stream.kinds.size(), stream.options.derives_columns);
  is_read.back() = true;  // The arrival number.
  for (const Node& node : plan.graph.nodes) {
    if (node.place.shift >= 0) continue;
    if (node.op == Op::Column) is_read[node.column] = true;
    // Then the output fetches any column of that row.
    if (node.op == Op::RowNumber) is_read.assign(is_read.size(), true);
  }
  if (!stream.options.clocked || stream.options.repairs ||
      stream.hops_in(WindowPlan::Measure::Distance)) {
    for (const SortKey& key : plan.order_by) is_read[key.column] = true;
  }
  std::vector<int> columns;
  for (int column = 0; column < std::ssize(is_read); ++column) {
    if (is_read[column]) columns.push_back(column);
  }
  return columns;
}

}  // namespace

DormantKeys::DormantKeys(const StreamPlan& plan)
    : plan_(plan), columns_(columns_read_later(plan)) {}

Progress DormantKeys::progress_of(int64_t rows, int64_t matches, Time quiet_until) const {
  const bool covers = plan_.plan.rows == RowsPerMatch::AllWithUnmatched;
  return {rows, {rows, 0}, matches, covers ? rows : 0, {}, quiet_until};
}

bool DormantKeys::can_hold(const Progress& progress, int64_t rows) const {
  return rows == std::min(progress.rows, plan_.lookback) &&
         progress == progress_of(progress.rows, progress.matches, progress.quiet_until);
}

void DormantKeys::add(std::string_view name, const Progress& progress, const Store& store,
                      Extent rows) {
  if (8 * used_slots_ >= 7 * slots_.size() || 2 * removed_bytes_ > records_.size()) rebuild();
  body_.clear();
  pack(name.size(), body_);
  body_.append(name);
  pack(progress.rows, body_);
  pack(progress.matches, body_);
  if (plan_.has_quiet_periods()) {
    const bool is_quiet = progress.quiet_until != kStartOfTime;
    pack(is_quiet ? Value(progress.quiet_until) : Value(), body_);
  }
  for (Row row = rows.begin; row < rows.end; ++row) {
    for (const int column : columns_) pack(store[column].at(row), body_);
  }
  const size_t offset = records_.size();
  records_.push_back(kLive);
  pack(body_.size(), records_);
  records_.append(body_);
  link(name, offset);
  ++live_records_;
  rows_ += rows.size();
}

std::optional<DormantKeys::Record> DormantKeys::find(std::string_view name) const {
  if (live_records_ == 0) return std::nullopt;
  const Slot slot = slots_[slot_of(name, hash_of(name))];
  if (slot == 0 || records_[(slot & kOffsets) - 1] != kLive) return std::nullopt;
  return record_at((slot & kOffsets) - 1);
}

void DormantKeys::remove(const Record& record) {
  const size_t offset = (slots_[slot_of(record.name, hash_of(record.name))] & kOffsets) - 1;
  records_[offset] = kRemoved;
  removed_bytes_ += end_of(offset) - offset;
  --live_records_;
  rows_ -= record.rows;
}

void DormantKeys::unpack_rows(const Record& record, Store& store, Row to) const {
  Unpacker cells(record.cells);
  for (Row row = to; row < to + record.rows; ++row) {
    for (size_t column = 0; column < store.width(); ++column) store[column].blank(row);
    Unpacker name(record.name);
    for (const int column : plan_.plan.partition_by) {
      store[column].set(row, name.value(plan_.kinds[column]));
    }
    for (const int column : columns_) store[column].set(row, cells.value(plan_.kinds[column]));
  }
}

Store DormantKeys::unpack_all() const {
  Store store(plan_.kinds, rows_);
  Row next = 0;
  for_each([&](const Record& record) {
    unpack_rows(record, store, std::exchange(next, next + record.rows));
  });
  return store;
}

std::string_view DormantKeys::body_at(size_t offset) const {
  Unpacker record(std::string_view(records_).substr(offset + 1));
  return record.bytes(record.number());
}

size_t DormantKeys::end_of(size_t offset) const {
  const std::string_view body = body_at(offset);
  return body.data() + body.size() - records_.data();
}

DormantKeys::Record DormantKeys::record_at(size_t offset) const {
  Unpacker body(body_at(offset));
  const std::string_view name = body.bytes(body.number());
  const auto rows = static_cast<int64_t>(body.number());
  const auto matches = static_cast<int64_t>(body.number());
  const Value quiet = plan_.has_quiet_periods() ? body.value(Kind::Wide) : Value();
  return {name, progress_of(rows, matches, quiet.null() ? kStartOfTime : quiet.wide),
          std::min(rows, plan_.lookback), body.rest()};
}

// That of the name, or else the empty one where it belongs.
size_t DormantKeys::slot_of(std::string_view name, size_t hash) const {
  for (size_t at = (hash & kOffsets) % slots_.size();; at = at + 1 < slots_.size() ? at + 1 : 0) {
    const Slot slot = slots_[at];
    if (slot == 0) return at;
    if (((slot ^ hash) & ~kOffsets) == 0 && record_at((slot & kOffsets) - 1).name == name)
      return at;
  }
}

void DormantKeys::link(std::string_view name, size_t offset) {
  const size_t hash = hash_of(name);
  Slot& slot = slots_[slot_of(name, hash)];
  used_slots_ += slot == 0;
  slot = (hash & ~kOffsets) | (offset + 1);
}

void DormantKeys::rebuild() {
  if (removed_bytes_ > 0) {
    std::string live;
    live.reserve(records_.size() - std::exchange(removed_bytes_, 0));
    for (size_t at = 0; at < records_.size(); at = end_of(at)) {
      if (records_[at] == kLive) live.append(records_, at, end_of(at) - at);
    }
    records_ = std::move(live);
  }
  slots_ = std::vector<Slot>(live_records_ * 7 / 4 + 16);
  used_slots_ = 0;
  for (size_t at = 0; at < records_.size(); at = end_of(at)) link(record_at(at).name, at);
}

}  // namespace spectre
