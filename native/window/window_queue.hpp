// The windows of a share group's rules in one partition, in the order in which they are evaluated:
// by first row, then by rule, then as they open. A single query is a group of one.
#pragma once

#include <functional>
#include <utility>

#include "window/sequential.hpp"

namespace spectre {

struct RuleWindow {
  Row first = 0;
  int rule = 0;
  int64_t ordinal = 0;

  auto operator<=>(const RuleWindow&) const = default;
  WindowId id() const { return {first, ordinal}; }
};

class WindowQueue {
 public:
  explicit WindowQueue(GroupState group) {
    splitters_.reserve(group.size());
    for (const PartitionState& rule : group) splitters_.emplace_back(rule.prepared);
  }

  Splitter& splitter(int rule) { return splitters_[rule]; }

  // The windows whose first rows are in `rows`.
  void restart(Extent partition, Extent rows) {
    partition_ = partition;
    end_ = rows.end;
    heap_.clear();
    unplaced_.clear();
    for (int rule = 0; rule < std::ssize(splitters_); ++rule)
      unplaced_.push_back({rows.begin, rule});
  }

  // `next_start(rule)` may have changed only for the rule of the window before.
  template <class NextStart>
  std::optional<RuleWindow> pop(NextStart next_start) {
    for (const RuleWindow after : unplaced_) {
      const WindowId from = std::max(after.id(), WindowId{next_start(after.rule), 0});
      if (const std::optional<WindowId> id = splitters_[after.rule].next(partition_, from, end_)) {
        heap_.push_back({id->first, after.rule, id->ordinal});
        std::ranges::push_heap(heap_, std::greater());
      }
    }
    unplaced_.clear();
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, std::greater());
    const RuleWindow next = heap_.back();
    heap_.pop_back();
    unplaced_.push_back({next.first, next.rule, next.ordinal + 1});
    return next;
  }

  // The first of `rows` at which some rule's window opens, or else their end.
  Row first_opening(Extent partition, Extent rows) const {
    for (const Splitter& splitter : splitters_) {
      if (const auto id = splitter.next(partition, {rows.begin, 0}, rows.end)) rows.end = id->first;
    }
    return rows.end;
  }

 private:
  std::vector<Splitter> splitters_;
  Extent partition_;
  Row end_ = 0;
  std::vector<RuleWindow> heap_;      // The next window of each rule, ...
  std::vector<RuleWindow> unplaced_;  // ... or where to look for it.
};

// Tells each rule's search of the rows that the other rules have consumed since its last window.
class ConsumptionNews {
 public:
  explicit ConsumptionNews(size_t rules) : heard_(rules) {}

  void report(int rule, const Prepared& prepared, std::span<const Span> matches) {
    if (heard_.size() == 1) return;
    prepared.for_each_consumed(matches, [&](Word word, Mask rows) {
      last_row_ = std::max(last_row_, highest_row(word, rows));
      heard_[rule] = ++reports_;
    });
  }

  void tell(int rule, Search& search) {
    if (std::exchange(heard_[rule], reports_) != reports_) search.on_consumed(last_row_);
  }

  // Call when the searches have forgotten their failures.
  void clear() { last_row_ = kNoRow; }

 private:
  std::vector<int64_t> heard_;
  int64_t reports_ = 0;
  Row last_row_ = kNoRow;
};

}  // namespace spectre
