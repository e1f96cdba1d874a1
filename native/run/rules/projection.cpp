#include "run/rules/projection.hpp"

#include <utility>

namespace spectre {
namespace {

struct PassedRow {
  RowIndex place;
  RowIndex row;
  uint32_t bitmap;  // Twice the number of the gate, and one more if it is in doubt.
};

// By digits from the lowest, of about as many bits as their number has.
void sort_by_place(std::unique_ptr<PassedRow[]>& entries, size_t count, int64_t places) {
  constexpr int kMostBits = 12;
  const int total = std::bit_width(static_cast<uint64_t>(places));
  const int most = std::clamp<int>(std::bit_width(count), 4, kMostBits);
  const int passes = (total + most - 1) / most;
  std::unique_ptr<PassedRow[]> moved(new PassedRow[count]);
  for (int pass = 0; pass < passes; ++pass) {
    const int bits = (total + passes - 1) / passes, shift = pass * bits;
    const uint64_t digits = uint64_t{1} << bits;
    const auto digit = [=](PassedRow entry) { return entry.place >> shift & (digits - 1); };
    size_t next[1 << kMostBits], place = 0;
    std::fill_n(next, digits, 0);
    for (const PassedRow entry : std::span(entries.get(), count)) ++next[digit(entry)];
    for (size_t& each : std::span(next, digits)) place += std::exchange(each, place);
    for (const PassedRow entry : std::span(entries.get(), count))
      moved[next[digit(entry)]++] = entry;
    entries.swap(moved);
  }
}

}  // namespace

Projection::Projection(const Arrangement& arrangement, std::span<const int> filters,
                       Interrupt& interrupt) {
  RuleInput& input = arrangement.input;
  std::vector<std::shared_ptr<const PassedRows>> passed;
  size_t most_rows = 0;
  for (const int filter : filters)
    most_rows += passed.emplace_back(input.passed(filter, interrupt))->size();
  std::unique_ptr<PassedRow[]> entries(new PassedRow[most_rows]);
  PassedRow* next = entries.get();
  for (uint32_t bitmap = 0; bitmap < 2 * passed.size(); ++bitmap) {
    const PassedRows& own = *passed[bitmap / 2];
    for (const RowIndex row : bitmap % 2 ? own.in_doubt : own.holds)
      *next++ = {arrangement.place_of(row), row, bitmap};
  }
  sort_by_place(entries, most_rows, input.table.rows);

  const int64_t capacity = std::min<int64_t>(most_rows, input.table.rows);
  std::vector<Gate*> by_entry;
  for (const int filter : filters) {
    gates[filter] = std::make_shared<Gate>(input.filter(filter).source.filter, capacity);
    by_entry.push_back(gates[filter].get());
  }
  rows.order = Buffer<RowIndex>(capacity);
  rows.open = input.table.open;
  rows.bounds.resize(capacity + 1);
  Row last = -1, last_place = -1;
  int64_t partitions = 0, last_partition = 0;
  for (const PassedRow entry : std::span(entries.get(), most_rows)) {
    last += std::exchange(last_place, entry.place) != entry.place;
    rows.order[last] = entry.row;
    const int64_t partition = arrangement.partitions_through(entry.place);
    rows.bounds[partitions] = last;
    partitions += std::exchange(last_partition, partition) != partition;
    Gate& gate = *by_entry[entry.bitmap / 2];
    entry.bitmap % 2 ? gate.set_in_doubt(last) : gate.rows.set(last);
  }
  rows.rows = rows.bounds[partitions] = last + 1;
  rows.bounds.resize(partitions + 1);
}

}  // namespace spectre
