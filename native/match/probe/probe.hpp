// Finds the visible rows on which a variable holds, given the partial match.
//
// It jumps along the variable's gate, and evaluates what is left of the condition on those rows
// only: 64 at a time where they all see the same match. Every row that an answer rests on is noted
// in the view.
#pragma once

#include <utility>

#include "expr/direct_test.hpp"
#include "match/bound/partial_match.hpp"
#include "match/probe/gate_scan.hpp"
#include "match/probe/growing_index.hpp"
#include "match/probe/hit_sheet.hpp"
#include "match/view.hpp"

namespace spectre {

struct Hit {
  Row row;
  bool raises = false;
};

struct Hits {
  Mask holds = 0;
  Mask raises = 0;
  Mask missed = 0;  // Hidden by an assumption, or they might have been among the others.
};

class Probe {
 public:
  Probe(const Prepared& prepared, View& view, PartialMatch& match, Meter& meter);

  // The first row in [from, to) on which the variable holds or raises, or else `to`.
  Hit find(VariableId variable, Row from, Row to);

  // As `find`, for a caller that acts on the answer. Where errors are skipped, no hit raises.
  Hit seek(VariableId variable, Row from, Row to) {
    Hit hit = find(variable, from, to);
    while (hit.raises && prepared_.table.skipped) [[unlikely]] {
      raise(variable, hit.row);
      hit = find(variable, hit.row + 1, to);
    }
    return hit;
  }

  // For a row that is known to be visible. Throws if the condition raises.
  bool holds(VariableId variable, Row row) {
    const Condition& condition = conditions_[variable];
    if ((condition.gate[word_of(row)] & bit_of(row)) == 0) return false;
    if (!condition.needs_evaluation) return true;
    const Hits hits = evaluate(variable, word_of(row), bit_of(row), 0);
    if (hits.raises != 0) raise(variable, row);
    return hits.holds != 0;
  }

  // Whether they are visible or not.
  bool holds_or_raises_on_any(VariableId variable, Word word, Mask rows) {
    rows &= conditions_[variable].gate[word];
    if (rows == 0 || !conditions_[variable].needs_evaluation) return rows != 0;
    const Hits hits = evaluate(variable, word, rows, 0);
    return (hits.holds | hits.raises) != 0;
  }

  // For a variable with an indexed equality: the value that a row from `next` on must have for it.
  // None if that depends on which row it is.
  std::optional<Value> key_sought(VariableId variable, Row next);

  // As `holds`, for the row after the match. It saves working out the match twice.
  bool bind_if_holds(Label label, Row row);

  // It returns only where errors are skipped.
  [[gnu::cold]] void raise(VariableId variable, Row row);

  // Whether `sift` stays right for later rows while more rows are bound to this variable.
  bool is_stable(VariableId variable, Row next) {
    const Condition& condition = conditions_[variable];
    if (!condition.single) return true;
    if (!condition.block || condition.follows_itself || is_indexed(condition)) return false;
    return focus(variable, next).firsts_are_fixed;
  }

  // Exact up to the first hit, and for all lanes if the variable is stable. Notes nothing.
  Hits sift(VariableId variable, Word word, Mask lanes) {
    const Condition& condition = conditions_[variable];
    const Mask candidates = condition.gate[word] & lanes & ~view_.gone(word);
    const Mask hidden = candidates & view_.assumed(word);
    if (!condition.needs_evaluation || candidates == 0) return {candidates & ~hidden, 0, hidden};
    return evaluate(variable, word, candidates, hidden);
  }

  // As `sift`, but it sees the match as `is_stable` did, which must have been true.
  [[gnu::always_inline]] Hits sift_stable(VariableId variable, Word word, Mask lanes) {
    const Condition& condition = conditions_[variable];
    if (condition.doubt || !condition.block) return sift(variable, word, lanes);
    const Mask candidates = condition.gate[word] & lanes & ~view_.gone(word);
    Evaluation& evaluation = *evaluations_[variable];
    const bool was_scanned = std::exchange(evaluation.scanned.word, -1) == word;
    if (candidates == 0) return {};
    const Mask hidden = view_.assumed(word);
    if (const auto holds = was_scanned         ? evaluation.scanned.bits
                           : evaluation.direct ? evaluation.direct->run(first_row(word))
                                               : std::nullopt) {
      meter_.tick();
      return {candidates & *holds & ~hidden, 0, candidates & *holds & hidden};
    }
    const Register& result = run_on_block(evaluation, word, candidates);
    const Mask holds = candidates & result.is_true(), raises = candidates & result.failed;
    return {holds & ~hidden, raises & ~hidden, (holds | raises) & hidden};
  }

  // For a caller that goes on to `sift_stable`: the first word in [from, to) in which that may find
  // or miss a row, or else `to`.
  Word next_stable_word(VariableId variable, Word from, Word to) {
    const Condition& condition = conditions_[variable];
    const bool is_direct = condition.block && !condition.doubt && evaluations_[variable]->direct;
    return is_direct ? scan_directly(variable, from, to) : gates_.next_word(variable, from, to);
  }

  bool can_sift_run(VariableId variable) const {
    return conditions_[variable].run && !conditions_[variable].doubt;
  }
  // For consecutive visible lanes after the match, each seen as if those before it were bound to
  // the variable. Exact up to the first that does not hold; that one may need a closer look, which
  // `raises` says.
  Hits sift_run(VariableId variable, Word word, Mask lanes);

  bool can_sift_exit(VariableId variable, VariableId running) const {
    const Condition& condition = conditions_[variable];
    return !condition.doubt && (!condition.single || condition.exits.contains(running));
  }
  // For lanes after the match, each seen as if those before it were bound to `running`: those on
  // which the variable may hold or raise.
  Mask sift_exit(VariableId variable, VariableId running, Word word, Mask lanes);

  GateScan& gates() { return gates_; }

  // The first visible row in [from, to), or else `to`.
  Row next_visible(Row from, Row to);

  // An index of the partition that begins at `origin`, or null.
  void use(const GrowingIndex* index, Row origin) {
    growing_ = index;
    origin_ = origin;
  }

  void use(HitSheet* sheet) { sheet_ = sheet; }
  // True only if the sheet shows that fewer than `needed` of these rows hold and are not committed.
  bool is_known_short_of(VariableId variable, Extent rows, int64_t needed) {
    return sheet_ && sees_first_row_only(variable) &&
           count_on_sheet(variable, rows, needed) < needed;
  }
  // Fills the sheet for the match's first row, where the condition is a simple comparison with
  // that.
  void scout(VariableId variable, Extent rows);

  // Forgets all that rests on the table as it was.
  void on_new_rows();

 private:
  // The rows of a key in the index: those before `next` are committed, or come before `from`.
  struct Cursor {
    Row from;
    const EqualityIndex::Entry* next;
  };

  struct Evaluation {
    std::optional<Evaluator> whole, single, block, run, match_key;
    std::map<VariableId, Evaluator> exits;
    std::optional<DirectTest> direct;  // Of `block`.
    uint64_t revision = 0;             // Of the match whose values `block` holds.
    bool block_applies = false;
    bool firsts_are_fixed = false;
    RowMask evaluated{-1, 0};
    RowMask scanned{-1, 0};  // What a scan stopped at, until it is sifted.
    Buffer<Cursor> cursors;
    Row fetched_until = 0;
  };

  Evaluation& evaluation_of(VariableId variable) {
    if (!evaluations_[variable]) [[unlikely]]
      add_evaluation(variable);
    return *evaluations_[variable];
  }

  bool is_indexed(const Condition& condition) const {
    return condition.index || (growing_ && condition.match_key && !condition.doubt);
  }

  bool sees_first_row_only(VariableId variable) const {
    return conditions_[variable].sees_first_row_only && !match_.spans().empty();
  }

  [[gnu::always_inline]] const Register& run_on_block(Evaluation& evaluation, Word word,
                                                      Mask rows) {
    Evaluator& block = *evaluation.block;
    if (evaluation.evaluated.word != word || (rows & ~evaluation.evaluated.bits) != 0) {
      const bool by_row = block.program().works_by_row();
      evaluation.evaluated = {word, by_row ? rows : kAll};
      meter_.tick(by_row ? std::popcount(rows) : 1);
      block.run_on_rows(first_row(word), evaluation.evaluated.bits);
    }
    return block.result();
  }

  Hits evaluate(VariableId variable, Word word, Mask candidates, Mask hidden);
  int64_t count_on_sheet(VariableId variable, Extent rows, int64_t enough);
  Word scan_directly(VariableId variable, Word from, Word to);
  Hits run_along(Evaluator& run, VariableId variable, Word word, Mask lanes);
  void add_evaluation(VariableId variable);
  Evaluation& focus(VariableId variable, Row row);
  const Register& run_on_row(Evaluator& evaluator, VariableId variable, Row row);
  const Register& run_on_match(Evaluator& evaluator, MatchReader& reader, Row row);
  std::optional<Hit> find_by_index(VariableId variable, Row& from, Row to);
  std::optional<Hit> find_by_growing_index(VariableId variable, Row& from, Row to);
  template <class Entry>
  std::optional<Hit> find_among(VariableId variable, const Entry* next, const Entry* end,
                                Row origin, Row& from, Row to);
  const EqualityIndex::Entry* seek_from_start(VariableId variable, Row from, Row to);
  const EqualityIndex::Entry* seek_by_key(VariableId variable, Row from, Row to);

  const Prepared& prepared_;
  const Condition* conditions_;
  View& view_;
  PartialMatch& match_;
  Meter& meter_;
  std::vector<std::unique_ptr<Evaluation>> evaluations_;
  GateScan gates_;
  const GrowingIndex* growing_ = nullptr;
  Row origin_ = 0;
  HitSheet* sheet_ = nullptr;
};

}  // namespace spectre
