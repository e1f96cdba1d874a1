// Cuts a partition into windows, in the order in which they open.
//
// Windows that are empty, or in which nothing can start, cost nothing: the splitter jumps along
// bitmaps, and gallops along the time column.
#pragma once

#include "window/times.hpp"

namespace spectre {

// Several time windows can have the same first row.
struct WindowId {
  Row first = 0;
  int64_t ordinal = 0;

  auto operator<=>(const WindowId&) const = default;
  WindowId successor() const { return {first, ordinal + 1}; }
};

struct Window {
  WindowId id;
  Row end = 0;
  bool open = false;           // Rows that have not arrived may belong to it.
  bool ends_in_doubt = false;  // BEFORE raises on its first row, or UNTIL on its last.

  Extent rows() const { return {id.first, end}; }
  // Leaves out the later rows from this time on.
  void end_before(Distance time, const Prepared& prepared);
};

class Splitter {
 public:
  explicit Splitter(const Prepared& prepared);

  // The first window from `from` on whose first row is before `before`.
  std::optional<WindowId> next(Extent partition, WindowId from, Row before) const {
    if (plan_.opens == WindowPlan::Opens::Every) return next_hop(partition, from, before);
    const Row row = find_first(from.first + (from.ordinal > 0), before,
                               [&](Word word) { return openers_[word]; });
    return row < before ? std::optional(WindowId{row, 0}) : std::nullopt;
  }

  Window window(Extent partition, WindowId id) {
    Window window{id, partition.end, prepared_.table.open};
    if (plan_.measure == WindowPlan::Measure::Distance) close_by_distance(partition, window);
    if (plan_.measure == WindowPlan::Measure::Events && size_in_rows_ <= partition.end - id.first) {
      window.end = id.first + size_in_rows_;
      window.open = false;
    }
    if (plan_.has_deadlines()) close_by_deadline(window);
    if (plan_.until >= 0) close_by_until(window);
    return window;
  }

  // Call when it is to serve other rows than before, or more.
  void forget_rows() {
    openers_ = find_openers();
    last_end_ = 0;
    without_until_ = {};
  }

  // For a timed plan: the watermark that closes this window, or kNever. If it has periods, the one
  // that ends the period after those of its `matches` so far.
  Distance closing(Extent partition, WindowId id, int64_t matches = 0) const;

  // The row after the first rows of the next `count` windows, or `before`.
  Row skip(Extent partition, Row from, Row before, int64_t count) const;
  // The windows whose first rows are in `rows`, whether or not a match can start in them.
  int64_t count(Extent partition, Extent rows) const;

  // Throws at a time that no window can be measured from.
  static void check_times(const Prepared& prepared);
  static void check_time(const WindowPlan& plan, const Value& time, Row input_row);
  // What is wrong with such a time, or null.
  static const char* fault_of(const WindowPlan& plan, const Value& time);

 private:
  const Mask* find_openers() const {
    const bool is_when = plan_.opens == WindowPlan::Opens::When;
    return is_when ? prepared_.conditions[plan_.when].gate : prepared_.starts;
  }
  std::optional<Distance> deadline_of(Row first) const;
  std::optional<WindowId> next_hop(Extent partition, WindowId from, Row before) const;
  void close_by_distance(Extent partition, Window& window);
  void close_by_deadline(Window& window);
  bool skips_until(Row row) const;
  void close_by_until(Window& window);

  const Prepared& prepared_;
  const WindowPlan& plan_;
  const Mask* openers_;
  int64_t size_in_rows_, hop_in_rows_;
  uint64_t whole_length_;  // In the units of an integer time.
  Row last_end_ = 0;
  Extent without_until_;
  mutable std::unique_ptr<Deadlines> deadlines_;  // Made when it is first needed.
};

}  // namespace spectre
