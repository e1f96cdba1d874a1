// Finding a variable's next row through its equality index.
#include "match/probe/probe.hpp"

namespace spectre {

using Entry = EqualityIndex::Entry;

// Gives up where so many rows share the key, and fail the rest, that blocks are faster.
std::optional<Hit> Probe::find_by_index(VariableId variable, Row from, Row to) {
  constexpr int64_t kRowsPerTest = 32, kFreeTests = 8;
  if (to - from < 4 * kLanes) return std::nullopt;
  if (!sees_first_row_only(variable) && !focus(variable, from).block_applies) return std::nullopt;
  const Entry* next = seek_from_start(variable, from, to);
  if (!next) next = seek_by_key(variable, from, to);
  for (int64_t tests = 0; next && *next < to; ++next) {
    const Row row = *next;
    meter_.tick();
    if (view_.gone(word_of(row)) & bit_of(row)) continue;
    if (!conditions_[variable].index_decides) {
      if (++tests > kFreeTests + (row - from) / kRowsPerTest) return std::nullopt;
      if ((run_on_row(*evaluation_of(variable).single, variable, row).is_true() & 1) == 0) continue;
    }
    const Mask missed = view_.assumed(word_of(row)) & bit_of(row);
    view_.note(word_of(row), bit_of(row) & ~missed, missed);
    if (missed == 0) return Hit{row};
  }
  return Hit{to};
}

// Both of these give the key's first entry from `from` on that is not committed, or one past `to`.

// Null unless that is one of the first few after the start row.
const Entry* Probe::seek_from_start(VariableId variable, Row from, Row to) {
  constexpr int kFewEntries = 16, kRowsAhead = 32;
  const EqualityIndex& index = *conditions_[variable].index;
  if (match_.spans().empty()) return nullptr;
  const Row start = match_.spans().front().first();
  const Entry* next = index.entry_after(start);
  if (!next) return nullptr;
  Row& fetched = evaluation_of(variable).fetched_until;
  const Row ahead = std::min(prepared_.table.rows, start + kRowsAhead);
  for (Row row = std::max(fetched, ahead - 8); row < ahead; ++row)
    __builtin_prefetch(index.entry_after(row));
  fetched = ahead;
  for (const Entry* end = next + kFewEntries; next != end; ++next) {
    if (*next >= to || (*next >= from && !view_.committed().contains(*next))) return next;
  }
  return nullptr;
}

// Null if no row has the key.
const Entry* Probe::seek_by_key(VariableId variable, Row from, Row to) {
  const EqualityIndex& index = *conditions_[variable].index;
  Evaluation& evaluation = evaluation_of(variable);
  const uint32_t group = index.group_of(run_on_row(*evaluation.match_key, variable, from).load(0));
  if (group == EqualityIndex::kNoGroup) return nullptr;
  if (!evaluation.cursors) evaluation.cursors = Buffer<Cursor>(index.groups());
  Cursor& cursor = evaluation.cursors[group];
  const std::span<const Entry> entries = index.entries_of(group);
  const Entry* next = cursor.next && from >= cursor.from ? cursor.next : entries.data();
  if (*next < from) next = std::lower_bound(next, &entries.back(), from);
  while (*next < to && view_.committed().contains(*next)) ++next;
  cursor = {from, next};
  return next;
}

}  // namespace spectre
