// The values that an aggregate would take along a run of rows, so that a condition on it can be
// evaluated for all of them at once.
#include "match/bound/accumulator.hpp"

namespace spectre {
namespace {

// `step(total, lane)` returns false at an overflow.
template <class Total, class Step>
bool scan(Mask rows, Mask counted, Total total, Register& out, Step step) {
  bool fits = true;
  Total* totals = out.out<Total>();
  if (counted == kAll) {
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane) {
      fits &= step(total, lane);
      totals[lane] = total;
    }
    return fits;
  }
  for (int lane = std::countr_zero(rows), end = kLanes - std::countl_zero(rows); lane < end;
       ++lane) {
    if (counted >> lane & 1) fits &= step(total, lane);
    totals[lane] = total;
  }
  return fits;
}

template <class Term, class Sum>
bool scan_sum(Mask rows, Mask counted, Sum sum, const Register& terms, Register& out) {
  return scan(rows, counted, sum, out, [values = terms.as<Term>()](Sum& total, int lane) {
    if constexpr (std::is_same_v<Sum, double>) {
      total += values[lane];
      return true;
    } else {
      return !__builtin_add_overflow(total, values[lane], &total);
    }
  });
}

template <class T>
bool scan_best(Mask rows, Mask counted, const T* best, bool seeks_least, const Register& terms,
               Register& out) {
  const T* values = terms.as<T>();
  const T first = best ? *best : counted != 0 ? values[std::countr_zero(counted)] : T{};
  return scan(rows, counted, first, out, [&](T& total, int lane) {
    const bool is_better = compare(Value(values[lane]), Value(total)) == (seeks_least ? -1 : 1);
    total = is_better ? values[lane] : total;
    return true;
  });
}

}  // namespace

bool Accumulator::can_preview(const Node& node, const Program& arguments) {
  if (node.distinct || !arguments.inputs().empty() || arguments.works_by_row()) return false;
  if (node.fold == Fold::Count || node.fold == Fold::SquaredError) return true;
  const Kind term = arguments.instructions()[arguments.results()[0]].node->kind;
  if (node.fold == Fold::Sum) {
    return term == node.kind || (term == Kind::Int && node.kind == Kind::Wide) ||
           (term == Kind::Int && node.kind == Kind::Float);
  }
  return (node.fold == Fold::MinBy || node.fold == Fold::MaxBy) && node.args[0] == node.args[1] &&
         (term == Kind::Int || term == Kind::Float);
}

void Accumulator::preview_count(Mask rows, Mask counted, int64_t before, Register& out) {
  out.nulls = out.failed = 0;
  scan(rows, counted, before, out, [](int64_t& count, int) { return ++count > 0; });
}

bool Accumulator::preview(Word word, Mask rows, Register& out) {
  const Register& terms = evaluate(word, rows);
  const State& last = states_.back();
  if ((terms.failed & rows) != 0 || last.value.failed()) return false;
  const Mask counted = rows & ~terms.nulls;
  if (node_.fold == Fold::Count) {
    preview_count(rows, counted, last.count, out);
    return true;
  }
  const bool has_value = last.count > 0;
  out.failed = 0;
  out.nulls = has_value ? 0 : lanes_before(counted);
  if (node_.fold == Fold::SquaredError) {
    Spread spread(last);
    return scan(rows, counted, spread.error, out, [&](double& error, int lane) {
      spread.add(terms.as<double>()[lane]);
      error = spread.error;
      return true;
    });
  }
  if (node_.fold != Fold::Sum) {
    const bool least = node_.fold == Fold::MinBy;
    return terms.kind == Kind::Int
               ? scan_best(rows, counted, has_value ? &last.value.integer : nullptr, least, terms,
                           out)
               : scan_best(rows, counted, has_value ? &last.value.real : nullptr, least, terms,
                           out);
  }
  if (terms.kind == Kind::Float) {
    return scan_sum<double>(rows, counted, has_value ? last.value.real : 0.0, terms, out);
  }
  const Wide sum = has_value ? last.value.wide : 0;
  if (terms.kind == Kind::Wide) return scan_sum<Wide>(rows, counted, sum, terms, out);
  if (node_.kind == Kind::Wide) return scan_sum<int64_t>(rows, counted, sum, terms, out);
  const auto narrow = static_cast<int64_t>(sum);
  if (narrow != sum || !scan_sum<int64_t>(rows, counted, narrow, terms, out)) return false;
  for (int lane = 0; node_.kind == Kind::Float && lane < kLanes; ++lane) {
    int64_t total;
    std::memcpy(&total, out.storage + 8 * lane, 8);
    const auto real = static_cast<double>(total);
    std::memcpy(out.storage + 8 * lane, &real, 8);
  }
  return true;
}

}  // namespace spectre
