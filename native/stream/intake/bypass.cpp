#include "stream/intake/bypass.hpp"

#include <utility>

namespace spectre {
namespace {

constexpr int64_t kLeastRows = 8;

}  // namespace

// With many rows waiting, most of the batch would have to wait too.
bool Bypass::suits(int64_t rows) const {
  return plan_.plan.partition_by.empty() && plan_.options.clocked && !plan_.options.repairs &&
         rows >= kLeastRows && 2 * buffer_.size() < rows && buffer_.runs() <= 1;
}

Extent Bypass::open(int64_t rows) {
  key_ = &keys_.touch(keys_.store(), 0);
  key_->incoming = buffer_.size() + rows;
  keys_.make_room();
  const Row first = key_->partition().end + buffer_.size();
  return rows_ = {first, first + rows};
}

void Bypass::stage(Extent rows) {
  if (rows.size() == 0) return;
  const Row first = buffer_.stage(rows.size());
  buffer_.store().copy(first, keys_.store(), rows);
}

std::optional<Time> Bypass::admit(Time watermark) {
  const Store& store = keys_.store();
  runs_.clear();
  order_.find_runs(store, rows_, runs_);
  const Time first = order_.time(store, rows_.begin), last = order_.time(store, rows_.end - 1);
  const bool follows =
      buffer_.size() == 0 ||
      order_.compare(buffer_.store(), buffer_.held()[0].end - 1, store, rows_.begin) <= 0;
  if (runs_.size() == 1 && follows && first >= watermark && last < kEndOfTime) return last;
  stage(rows_);
  std::exchange(key_, nullptr)->incoming = 0;
  return std::nullopt;
}

bool Bypass::release(Time watermark) {
  if (!key_) return false;
  Key& key = *std::exchange(key_, nullptr);
  const Row due = end_of_prefix(
      rows_, [&](Row row) { return order_.is_due(order_.time(keys_.store(), row), watermark); });
  stage({due, rows_.end});
  std::vector<Row> none_late;
  buffer_.admit(kStartOfTime, none_late);
  if (due > rows_.begin) {  // Then so is all that waited, which fills the gap.
    for (const Extent rows : buffer_.release(watermark)) keys_.append(key, buffer_.store(), rows);
    keys_.count_in(key, due - rows_.begin);
  }
  key.incoming = 0;
  return due > rows_.begin;
}

}  // namespace spectre
