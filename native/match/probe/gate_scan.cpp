#include "match/probe/gate_scan.hpp"

namespace spectre {

Word GateScan::cross_gap(VariableId variable, Word from, Word to) {
  const Mask* gate = conditions_[variable].gate;
  Extent& gap = gaps_[variable];
  Word word = from;
  const auto scan = [&](Word limit) {
    const Word before = word;
    while (word < limit && (gate[word] & ~committed_[word]) == 0) ++word;
    meter_.tick((word - before) / 8);
  };
  if (word < gap.begin) scan(std::min(to, gap.begin));
  const bool joins = gap.begin <= word && word <= gap.end && remembers_gaps_;
  if (joins) word = gap.end;
  scan(to);
  if (joins) {
    gap = {std::min(from, gap.begin), word};
  } else if (word - from > 2 && (word - from > gap.size() || from > gap.end)) {
    gap = {from, word};
  }
  return std::min(word, to);
}

// Stops at `enough`.
int64_t GateScan::count_gate(VariableId variable, Word from, Word to, int64_t enough) {
  const Mask* gate = conditions_[variable].gate;
  int64_t count = 0;
  Word word = from;
  for (; word < to && count < enough; ++word) {
    count += std::popcount(gate[word] & ~committed_[word]);
  }
  meter_.tick((word - from) / 8);
  return count;
}

// The last shortage slides along with the windows, so a long one costs only what it adds.
bool GateScan::is_short_of(VariableId variable, Extent rows, int64_t needed) {
  const Word end = words_for(rows.end), from = next_word(variable, word_of(rows.begin), end);
  Shortage& known = shortages_[variable];
  int64_t most = needed;
  if (known.words.contains(from) && known.words.end <= end) {
    most = known.most_rows - count_gate(variable, known.words.begin, from, kEndless) +
           count_gate(variable, known.words.end, end, needed);
  }
  if (most >= needed) most = count_gate(variable, from, end, needed);
  known = most < needed ? Shortage{{from, end}, most} : Shortage{};
  return most < needed;
}

}  // namespace spectre
