// Finding a variable's next row through its equality index.
#include "match/probe/probe.hpp"

namespace spectre {

using Entry = EqualityIndex::Entry;

std::optional<Value> Probe::key_sought(VariableId variable, Row next) {
  const auto is_first_row = [](const Place& place) { return place.set == 0 && place.index == 0; };
  if (!std::ranges::all_of(conditions_[variable].own_firsts, is_first_row)) return std::nullopt;
  return run_on_row(*evaluation_of(variable).match_key, variable, next).load(0);
}

// These three may leave the rows from `from` on to a scan, and move it past those they have seen.

std::optional<Hit> Probe::find_by_index(VariableId variable, Row& from, Row to) {
  if (to - from < 4 * kLanes) return std::nullopt;
  if (!sees_first_row_only(variable) && !focus(variable, from).block_applies) return std::nullopt;
  // A key that is NULL does not protect the tests after it.
  if (prepared_.plan.conditions[variable].residual_can_fail &&
      !run_on_row(*evaluation_of(variable).match_key, variable, from).load(0).present()) {
    return std::nullopt;
  }
  if (!conditions_[variable].index) return find_by_growing_index(variable, from, to);
  const Entry* next = seek_from_start(variable, from, to);
  if (!next) next = seek_by_key(variable, from, to);
  return find_among<Entry>(variable, next, nullptr, 0, from, to);
}

std::optional<Hit> Probe::find_by_growing_index(VariableId variable, Row& from, Row to) {
  if (!growing_->rows.contains(from - origin_)) return std::nullopt;
  const GrowingIndex::Variable& index = growing_->variables[variable];
  if (prepared_.plan.conditions[variable].residual_can_fail && index.last_keyless >= from - origin_)
    return std::nullopt;
  const Value key = run_on_row(*evaluation_of(variable).match_key, variable, from).load(0);
  const std::span<const Row> rows = key.present() ? index.rows[hash(key)] : std::span<const Row>();
  const Row* end = rows.data() + rows.size();
  const Row covered = std::min(to, origin_ + growing_->rows.end);
  const std::optional<Hit> hit = find_among(
      variable, std::lower_bound(rows.data(), end, from - origin_), end, origin_, from, covered);
  if (!hit || hit->row < covered || covered == to) return hit;
  from = covered;
  return std::nullopt;
}

// Gives up where so many rows share the key, and are of no use, that blocks are faster.
template <class Entry>
std::optional<Hit> Probe::find_among(VariableId variable, const Entry* next, const Entry* end,
                                     Row origin, Row& from, Row to) {
  constexpr int64_t kRowsPerTest = 32, kFreeTests = 8;
  for (int64_t tests = 0; next != end && origin + *next < to; ++next) {
    const Row row = origin + *next;
    meter_.tick();
    if (++tests > kFreeTests + (row - from) / kRowsPerTest) {
      from = row;
      return std::nullopt;
    }
    if (view_.gone(word_of(row)) & bit_of(row)) continue;
    bool raises = false;
    if (!conditions_[variable].index_decides) {
      const Register& result = run_on_row(*evaluation_of(variable).single, variable, row);
      if (((result.is_true() | result.failed) & 1) == 0) continue;
      raises = (result.failed & 1) != 0;
    }
    const Mask missed = view_.assumed(word_of(row)) & bit_of(row);
    view_.note(word_of(row), bit_of(row) & ~missed, missed);
    if (missed == 0) return Hit{row, raises};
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
