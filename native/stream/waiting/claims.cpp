#include "stream/waiting/claims.hpp"

namespace spectre {
namespace {

constexpr int kMostListedRows = 32;

using Verdict = RowsByCode::Verdict;

}  // namespace

Claims::Claims(const StreamPlan& plan, const Prepared& prepared, FirstRowProbe& first_row)
    : plan_(plan.plan), prepared_(prepared), first_row_(first_row) {
  for (const VariableId variable : plan.awaited) {
    if (variable == plan_.window.until) continue;
    variables_.push_back(variable);
    const NodeId tie = plan_.conditions[variable].tie_of_first_row;
    if (tie != kNoNode && std::ranges::count(ties_, tie) == 0) ties_.push_back(tie);
  }
}

void Claims::begin(Key& key) {
  key_ = &key;
  transient_.clear();
}

RowKeys::Code Claims::code_at(NodeId key, Row row) {
  return keys_.try_emplace(key, prepared_, key, Shape::Single).first->second.at(row);
}

void Claims::add_loose(Row first) {
  if (plan_.overtaking == Overtaking::ByRows) lists().insert(list_code(kLoose, 0), first);
  for (const NodeId tie : ties_) {
    const RowKeys::Code code = code_at(tie, key_->placed(first));
    lists().insert(code ? list_code(kTied, tie, *code) : list_code(kTiedToNull, tie), first);
  }
}

bool Claims::add_firm(Row first, Trace used) {
  int rows = 0;
  for (const Dependence& each : used) {
    if ((rows += std::popcount(each.used)) > kMostListedRows) return false;
  }
  for (const Dependence& each : used) {
    for_each_lane(each.used, [&](int lane) {
      const Row row = first_row(each.word) + lane - key_->origin;
      if (row > first) lists().insert(list_code(kUsed, 0, row), first);
    });
  }
  return true;
}

// Windows with one value finish in order, so only the last one before it can be in the way.
std::optional<Row> Claims::rival_by_tie(Row first) {
  const RowKeys::Code code = ties_.empty() ? std::nullopt : code_at(ties_[0], key_->placed(first));
  if (!code) return std::nullopt;
  const std::span<const Row> tied = lists()[list_code(kTied, ties_[0], *code)];
  const auto own = std::ranges::lower_bound(tied, first);
  if (own == tied.begin() || !key_->progress.open.has(own[-1])) return std::nullopt;
  return own[-1];
}

std::optional<Row> Claims::rival_by_rows(Row first, Trace used) {
  for (const VariableId variable : variables_) {
    if (const std::optional<Row> rival = loose_rival(first, variable, used)) return rival;
  }
  const auto is_open = [&](Row earlier) {
    return key_->progress.open.has(earlier) ? Verdict::Wanted : Verdict::Stale;
  };
  for (const Dependence& each : used) {
    for (Mask rows = each.used; rows != 0; rows &= rows - 1) {
      const uint64_t list = list_code(kUsed, 0, lowest_row(each.word, rows) - key_->origin);
      if (const std::optional<Row> rival = lists().find_last(list, first, is_open)) return rival;
    }
  }
  return std::nullopt;
}

std::optional<Row> Claims::loose_rival(Row first, VariableId variable, Trace used) {
  const ConditionPlan& given = plan_.conditions[variable];
  const Condition& condition = prepared_.conditions[variable];
  const auto passes_gate = [&](const Dependence& each) {
    return (each.used & condition.gate[each.word]) != 0;
  };
  if (std::ranges::none_of(used, passes_gate)) return std::nullopt;
  const NodeId tie = given.tie_of_first_row;
  if (tie == kNoNode) return last_that_may_find(list_code(kLoose, 0), first, variable, used);
  for (const Dependence& each : used) {
    for (Mask rows = each.used & condition.gate[each.word]; rows != 0; rows &= rows - 1) {
      const Dependence row{each.word, lowest_bit(rows), 0};
      const auto among = [&](uint64_t list) {
        return last_that_may_find(list, first, variable, {&row, 1});
      };
      const RowKeys::Code code = code_at(given.tie_of_row, lowest_row(each.word, rows));
      std::optional<Row> rival = code ? among(list_code(kTied, tie, *code)) : std::nullopt;
      // A tie that is NULL does not protect what follows it from raising.
      if (!rival && given.residual_can_fail)
        rival = among(code ? list_code(kTiedToNull, tie) : list_code(kLoose, 0));
      if (!rival && condition.doubt && (condition.doubt[each.word] & row.used) != 0)
        rival = among(list_code(kLoose, 0));
      if (rival) return rival;
    }
  }
  return std::nullopt;
}

// Some of the rows are in the variable's gate.
std::optional<Row> Claims::last_that_may_find(uint64_t list, Row first, VariableId variable,
                                              Trace rows) {
  return lists().find_last(list, first, [&](Row earlier) {
    const std::optional<size_t> slot = key_->progress.open.slot_of(earlier);
    if (!slot || key_->pursuits[*slot].claim == Pursuit::Claim::Firm) return Verdict::Stale;
    if (!first_row_.decides(variable)) return Verdict::Wanted;
    Probe& probe = first_row_.after(key_->placed(earlier));
    const auto concerns = [&](const Dependence& each) {
      return probe.holds_or_raises_on_any(variable, each.word, each.used);
    };
    return std::ranges::any_of(rows, concerns) ? Verdict::Wanted : Verdict::Unwanted;
  });
}

}  // namespace spectre
