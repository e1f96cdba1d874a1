// The events of a rule set, in their own order, and the rows that pass each of its filters.
#pragma once

#include "run/rules/candidate_rows.hpp"
#include "run/rules/filter_memo.hpp"
#include "run/rules/indexed_rules.hpp"

namespace spectre {

class RuleInput {
 public:
  // `events` has its rows, columns, offset and openness set. A filter is *sparse* if at most
  // `sparse_share` of the rows are its candidates. That never changes a result.
  RuleInput(const IndexedRules& indexed, Table events, Accelerators allowed, double sparse_share,
            Team& team)
      : rules(indexed),
        accelerators(allowed),
        kernels(select_kernels(allowed.vector)),
        table(std::move(events)),
        candidates_(indexed.index(), table, team),
        most_sparse_rows_(sparse_share * static_cast<double>(table.rows)),
        lists_(indexed.index()),
        passed_(indexed.index()) {}

  const IndexedFilter& filter(int number) const { return rules.index().filters()[number]; }
  int64_t candidates(int number) const { return candidates_.count(filter(number)); }
  bool is_sparse(int number) const {
    return static_cast<double>(candidates(number)) <= most_sparse_rows_;
  }

  // Filters have the same candidates if this is the same.
  int requirement_of(int number) const {
    return filter(number).base == IndexedFilter::kNone ? number : filter(number).base;
  }

  std::shared_ptr<CandidateRows> candidate_rows(int number) {
    constexpr size_t kUsualBytes = 32;  // A row's number, and the values of a few columns.
    return lists_.take(requirement_of(number), [&] {
      const auto rows = std::make_shared<CandidateRows>(candidates_, filter(number));
      return std::pair(rows, rows->rows().size() * kUsualBytes);
    });
  }

  // By their places among `own`, the filter's candidates.
  std::shared_ptr<const PassedRows> passed(int number, CandidateRows& own, Interrupt& interrupt) {
    return passed_.take(number, [&] {
      const auto rows = std::make_shared<PassedRows>();
      rows->holds.reserve(own.rows().size());
      Sieve(filter(number), kernels)
          .sift(
              own.rows().size(), own.nulls(),
              [&](int column) -> auto& { return own.column(column); }, *rows, interrupt);
      return std::pair(rows, own.rows().size() * sizeof(RowIndex));
    });
  }

  const IndexedRules& rules;
  const Accelerators accelerators;
  const Kernels& kernels;
  const Table table;

 private:
  Candidates candidates_;
  double most_sparse_rows_;
  FilterMemo<CandidateRows> lists_;
  FilterMemo<const PassedRows> passed_;
};

}  // namespace spectre
