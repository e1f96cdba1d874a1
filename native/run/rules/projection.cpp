#include "run/rules/projection.hpp"

#include <utility>

namespace spectre {
namespace {

struct PassedRow {
  RowIndex place;
  RowIndex candidate;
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
    const auto digit = [=](const PassedRow& entry) { return entry.place >> shift & (digits - 1); };
    PassedRow *const from = entries.get(), *const to = moved.get();
    size_t next[1 << kMostBits], place = 0;
    std::fill_n(next, digits, 0);
    for (size_t i = 0; i < count; ++i) ++next[digit(from[i])];
    for (size_t& each : std::span(next, digits)) place += std::exchange(each, place);
    for (size_t i = 0; i < count; ++i) to[next[digit(from[i])]++] = from[i];
    entries.swap(moved);
  }
}

// What an entry is turned into, by its `bitmap`.
struct Target {
  Mask* bits;
  const RowIndex* rows;
  RowIndex first_source;
};

}  // namespace

Projection::Projection(Arrangement& arrangement, const std::set<int>& filters, Interrupt& interrupt)
    : events_(arrangement.input.table) {
  RuleInput& input = arrangement.input;
  std::vector<Arrangement::Passed> passed;
  int64_t count = 0, candidates = 0, likely_reads = 0;
  for (const int filter : filters) {
    const auto rows = std::ssize(*passed.emplace_back(arrangement.passed(filter, interrupt)).rows);
    count += rows;
    likely_reads += rows * input.filter(input.requirement_of(filter)).uses;
  }
  const int64_t capacity = std::min(count, events_.rows);
  std::unique_ptr<PassedRow[]> entries(new PassedRow[count]);
  PassedRow* next = entries.get();
  std::vector<Target> targets;
  for (const int filter : filters) {
    const Arrangement::Passed& own = passed[candidates_.size()];
    Gate& gate =
        *(gates[filter] = std::make_shared<Gate>(input.filter(filter).source.filter, capacity));
    gate.has_doubt = !own.rows->in_doubt.empty();
    for (const bool in_doubt : {false, true}) {
      const auto bitmap = static_cast<uint32_t>(targets.size());
      const RowIndex* places = own.places->data();
      for (const RowIndex each : in_doubt ? own.rows->in_doubt : own.rows->holds)
        *next++ = {places[each], each, bitmap};
      targets.push_back({&(in_doubt ? gate.doubt : gate.rows)[0], own.candidates->rows().data(),
                         static_cast<RowIndex>(candidates)});
    }
    candidates += std::ssize(candidates_.emplace_back(own.candidates)->rows());
  }
  sort_by_place(entries, count, events_.rows);

  rows_.order = Buffer<RowIndex>(capacity);
  rows_.open = events_.open;
  rows_.bounds.resize(capacity + 1);
  sources_.resize(capacity);
  Row last = -1, last_place = -1;
  int64_t partitions = 0, last_partition = 0;
  for (const PassedRow& entry : std::span(entries.get(), count)) {
    const Target& target = targets[entry.bitmap];
    last += std::exchange(last_place, entry.place) != entry.place;
    rows_.order[last] = target.rows[entry.candidate];
    sources_[last] = target.first_source + entry.candidate;
    target.bits[word_of(last)] |= bit_of(last);
    const int64_t partition = arrangement.partitions_through(entry.place);
    rows_.bounds[partitions] = last;
    partitions += std::exchange(last_partition, partition) != partition;
  }
  rows_.rows = rows_.bounds[partitions] = last + 1;
  rows_.bounds.resize(partitions + 1);
  for (const auto& [filter, gate] : gates) {
    for (Word word = 0; gate->has_doubt && word < words_for(rows_.rows); ++word)
      gate->rows[word] |= gate->doubt[word];
  }
  const bool copies_pay =
      likely_reads > 2 * candidates && candidates <= std::numeric_limits<RowIndex>::max();
  sources_.resize(copies_pay ? rows_.rows : 0);
}

const Column& Projection::column(int number) {
  if (columns_.contains(number)) return columns_.at(number);
  const Column& whole = events_.columns[number];
  if (sources_.empty()) {
    const std::span rows(rows_.order.data(), rows_.rows);
    return columns_.emplace(number, whole.taken(rows)).first->second;
  }
  Column joined(whole.kind());
  for (const auto& candidates : candidates_) joined.append(candidates->column(number));
  return columns_.emplace(number, joined.taken(sources_)).first->second;
}

}  // namespace spectre
