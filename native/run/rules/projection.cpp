#include "run/rules/projection.hpp"

#include <utility>

namespace spectre {
namespace {

struct PassedRow {
  RowIndex place;
  RowIndex row;
  uint32_t gate : 31;
  uint32_t is_in_doubt : 1;
};

// By digits from the lowest, of about as many bits as their number has.
void sort_by_place(std::vector<PassedRow>& entries, int64_t places) {
  constexpr int kMostBits = 12;
  const int total = std::bit_width(static_cast<uint64_t>(places));
  const int most = std::clamp<int>(std::bit_width(entries.size()), 4, kMostBits);
  const int passes = (total + most - 1) / most;
  std::vector<PassedRow> moved(entries.size());
  std::vector<size_t> next;
  for (int pass = 0; pass < passes; ++pass) {
    const int bits = (total + passes - 1) / passes;
    const auto digit = [&](const PassedRow& entry) {
      return uint64_t{entry.place} >> pass * bits & ((1 << bits) - 1);
    };
    next.assign(size_t{1} << bits, 0);
    for (const PassedRow& entry : entries) ++next[digit(entry)];
    size_t place = 0;
    for (size_t& count : next) place += std::exchange(count, place);
    for (const PassedRow& entry : entries) moved[next[digit(entry)]++] = entry;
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
  std::vector<PassedRow> entries(most_rows);
  PassedRow* next = entries.data();
  for (uint32_t gate = 0; gate < passed.size(); ++gate) {
    for (const RowIndex row : passed[gate]->holds)
      *next++ = {arrangement.place_of(row), row, gate, 0};
    for (const RowIndex row : passed[gate]->in_doubt)
      *next++ = {arrangement.place_of(row), row, gate, 1};
  }
  sort_by_place(entries, input.table.rows);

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
  for (const PassedRow& entry : entries) {
    last += std::exchange(last_place, entry.place) != entry.place;
    rows.order[last] = entry.row;
    const int64_t partition = arrangement.partitions_through(entry.place);
    rows.bounds[partitions] = last;
    partitions += std::exchange(last_partition, partition) != partition;
    entry.is_in_doubt ? by_entry[entry.gate]->set_in_doubt(last)
                      : by_entry[entry.gate]->rows.set(last);
  }
  rows.rows = rows.bounds[partitions] = last + 1;
  rows.bounds.resize(partitions + 1);
}

}  // namespace spectre
