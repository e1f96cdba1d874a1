#include "stream/intake/reorder_buffer.hpp"

#include <utility>

namespace spectre {
namespace {

constexpr int64_t kLeastRowsHeld = 256;

}  // namespace

ReorderBuffer::ReorderBuffer(const StreamPlan& plan)
    : plan_(plan), order_(plan), store_(plan.kinds, kLeastRowsHeld) {}

std::vector<Extent> ReorderBuffer::held() const {
  std::vector<Extent> extents;
  for (const Run& run : runs_) extents.push_back(run.rows);
  std::ranges::sort(extents, {}, &Extent::begin);
  return extents;
}

std::vector<Extent> ReorderBuffer::held_at(Time time) const {
  std::vector<Extent> extents;
  for (std::vector<size_t> pending{0}; !pending.empty();) {  // The top of the heap.
    const size_t at = pending.back();
    pending.pop_back();
    if (at >= runs_.size() || runs_[at].head != time) continue;
    const auto is_tied = [&](Row row) { return order_.time(store_, row) == time; };
    extents.push_back({runs_[at].rows.begin, end_of_prefix(runs_[at].rows, is_tied)});
    pending.insert(pending.end(), {2 * at + 1, 2 * at + 2});
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  return extents;
}

Row ReorderBuffer::stage(int64_t rows) {
  // Early, where that is cheap, so that a push writes to memory that is still in the cache.
  const bool is_cheap = staged_ == end_ && held_ * 2 < rows && end_ > 2 * held_;
  if (end_ + rows > store_.capacity() || is_cheap) compact(rows);
  return std::exchange(end_, end_ + rows);
}

// The rows keep their order, which settles ties.
void ReorderBuffer::compact(int64_t room) {
  const int64_t kept = held_ + staged().size();
  const int64_t wanted = std::max(kLeastRowsHeld, 2 * kept + room);
  const std::vector<Extent> extents = held();
  const Row lowest = extents.empty() ? staged_ : extents[0].begin;
  std::optional<Store> fresh;
  if (lowest < kept || wanted > store_.capacity() || wanted * 16 < store_.capacity()) {
    fresh.emplace(plan_.kinds, wanted + wanted / 4);
  }
  Store& target = fresh ? *fresh : store_;
  std::vector<Extent> moved;
  Row next = 0;
  for (const Extent rows : extents) {
    target.copy(next, store_, rows);
    moved.push_back({next, next + rows.size()});
    next += rows.size();
  }
  target.copy(next, store_, staged());
  if (fresh) store_ = std::move(*fresh);
  staged_ = next;
  end_ = kept;
  runs_.clear();
  held_ = 0;
  for (const Extent rows : moved) add_run(rows);
}

bool ReorderBuffer::is_before(Time time, Row row, const Run& other) const {
  if (time != other.head) return time < other.head;
  const int order = order_.compare(store_, row, store_, other.rows.begin);
  return order != 0 ? order < 0 : row < other.rows.begin;
}

void ReorderBuffer::add_run(Extent rows) {
  if (rows.size() <= 0) return;
  held_ += rows.size();
  runs_.push_back({order_.time(store_, rows.begin), rows});
  std::ranges::push_heap(runs_, is_later());
}

Time ReorderBuffer::admit(Time watermark, std::vector<Row>& late) {
  found_.clear();
  order_.find_runs(store_, staged(), found_);
  Time latest = kStartOfTime;
  for (Extent rows : found_) {
    while (rows.size() > 0 && order_.time(store_, rows.begin) < watermark) {
      late.push_back(rows.begin++);
    }
    const Row end =
        end_of_prefix(rows, [&](Row row) { return order_.time(store_, row) < kEndOfTime; });
    if (end > rows.begin) latest = std::max(latest, order_.time(store_, end - 1));
    const bool goes_on = runs_.size() == 1 && runs_[0].rows.end == rows.begin && rows.size() > 0 &&
                         order_.compare(store_, rows.begin - 1, store_, rows.begin) <= 0;
    if (!goes_on) {
      add_run(rows);
      continue;
    }
    runs_[0].rows.end = rows.end;
    held_ += rows.size();
  }
  return latest;
}

std::span<const Extent> ReorderBuffer::release(Time watermark) {
  const auto is_due = [&](Time time) { return order_.is_due(time, watermark); };
  while (!runs_.empty() && is_due(runs_[0].head)) {
    std::ranges::pop_heap(runs_, is_later());
    const Extent rows = runs_.back().rows;
    runs_.pop_back();
    const Row end = end_of_prefix({rows.begin + 1, rows.end}, [&](Row row) {
      const Time time = order_.time(store_, row);
      return is_due(time) && (runs_.empty() || is_before(time, row, runs_[0]));
    });
    released_.push_back({rows.begin, end});
    held_ -= rows.size();
    add_run({end, rows.end});
  }
  return released_;
}

void ReorderBuffer::commit() {
  released_.clear();
  staged_ = end_;
}

void ReorderBuffer::roll_back() {
  if (staged_ == end_ && released_.empty()) return;
  for (const Run& run : runs_) released_.push_back(run.rows);
  runs_.clear();
  held_ = 0;
  for (const Extent rows : released_) add_run({rows.begin, std::min(rows.end, staged_)});
  end_ = staged_;
  commit();
}

void ReorderBuffer::move_texts(TextPool& pool) {
  for (const Run& run : runs_) store_.move_texts(run.rows, pool);
}

}  // namespace spectre
