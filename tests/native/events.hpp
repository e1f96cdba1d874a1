// Synthetic events for live streams, and what a batch run finds in them.
#pragma once

#include "examples.hpp"
#include "output/measures.hpp"
#include "stream/live_stream.hpp"

namespace spectre {

using Events = std::array<std::vector<int64_t>, 4>;  // By examples::ColumnNumber; a price's bits.
using Matches = std::map<std::array<int64_t, 3>, int>;  // Key, sum and number, and how often.

inline constexpr int64_t kMostDelay = 200;

inline Events synthetic_events(int64_t rows, int64_t keys, std::mt19937_64& random) {
  Events events;
  for (Row row = 0; row < rows; ++row) {
    events[examples::kKey].push_back(random() % keys);
    events[examples::kTime].push_back(row);
    events[examples::kKind].push_back(random() % 10);
    events[examples::kPrice].push_back(std::bit_cast<int64_t>(random() % 100 * 1.0));
  }
  return events;
}

// No event moves by kMostDelay or more.
inline Events delayed(Events events, std::mt19937_64& random) {
  for (size_t row = 0; row + kMostDelay < events[0].size(); row += 5 * kMostDelay) {
    const size_t other = row + random() % kMostDelay;
    for (auto& column : events) std::swap(column[row], column[other]);
  }
  return events;
}

inline int64_t word_at(const ColumnBuilder& column, int64_t row) {
  int64_t word;
  std::memcpy(&word, &column.values[row * 8], 8);
  return word;
}

inline Matches in_one_run(const Plan& plan, const Events& events) {
  Interrupt interrupt;
  Team team(1, interrupt);
  Table table;
  table.rows = std::ssize(events[0]);
  for (const auto& values : events) {
    const Kind kind = &values == &events[examples::kPrice] ? Kind::Float : Kind::Int;
    table.columns.emplace_back(kind).append(
        {.layout = decoded_layout(kind), .size = table.rows, .values = values.data()}, nullptr);
  }
  const PreparedAlone prepared(plan, std::move(table), {}, team);
  const Findings found =
      find_matches(prepared, {0, prepared.table.rows}, {}, Strategy::Sequential, {}, team);
  Matches matches;
  for (const OutputBatch& batch : compute_measures(prepared, found.pieces, 0, team)) {
    for (int64_t i = 0; i < std::ssize(batch.rows); ++i) {
      ++matches[{events[examples::kKey][batch.rows[i]], word_at(batch.columns[0], i),
                 word_at(batch.columns[1], i)}];
    }
  }
  return matches;
}

// Some of the events, as Arrow's C interface gives a record batch.
class ArrowBatch {
 public:
  ArrowBatch(const Events& events, Extent rows) {
    for (size_t i = 0; i < events.size(); ++i) {
      buffers_[i] = {nullptr, events[i].data() + rows.begin};
      fields_[i].format = i == examples::kPrice ? "g" : "l";
      columns_[i].length = rows.size();
      columns_[i].n_buffers = 2;
      columns_[i].buffers = buffers_[i].data();
      field_pointers_[i] = &fields_[i];
      column_pointers_[i] = &columns_[i];
    }
    schema_.n_children = array_.n_children = std::ssize(events);
    schema_.children = field_pointers_.data();
    array_.children = column_pointers_.data();
    array_.length = rows.size();
  }

  Batches view() const { return {&schema_, {&array_}}; }

 private:
  std::array<std::array<const void*, 2>, 4> buffers_{};
  std::array<ArrowSchema, 4> fields_{};
  std::array<ArrowArray, 4> columns_{};
  std::array<ArrowSchema*, 4> field_pointers_{};
  std::array<ArrowArray*, 4> column_pointers_{};
  ArrowSchema schema_{};
  ArrowArray array_{};
};

inline Plan keyed(Plan plan) {
  plan.partition_by = {examples::kKey};
  return plan;
}

inline Plan in_time(Plan plan) {
  plan.window.measure = WindowPlan::Measure::Distance;
  return plan;
}

}  // namespace spectre
