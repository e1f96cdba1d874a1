// Hashes an expression that sees one row and cannot fail. Equal values give equal codes.
#pragma once

#include "expr/evaluator.hpp"
#include "match/prepared.hpp"

namespace spectre {

class RowKeys {
 public:
  using Code = std::optional<uint64_t>;  // None for NULL.

  RowKeys(const Prepared& prepared, NodeId key, Shape shape)
      : program_(prepared.compile({&key, 1}, shape)), evaluator_(program_) {
    evaluator_.run_on_inputs();
  }

  static Code code_of(const Value& key) { return key.present() ? Code(hash(key)) : std::nullopt; }

  // In Shape::Single.
  Code at(Row row) {
    evaluator_.run_on_rows(row);
    return code_of(evaluator_.result().load(0));
  }

  // In Shape::Block. Calls `visit(row, code)` for those of the rows that are in the gate.
  template <class Visit>
  void for_each(const Mask* gate, Extent rows, Visit visit) {
    for (Word word = word_of(rows.begin); first_row(word) < rows.end; ++word) {
      const Mask lanes = gate[word] & lanes_within(word, rows.begin, rows.end);
      if (lanes == 0) continue;
      evaluator_.run_on_rows(first_row(word), lanes);
      for_each_lane(lanes, [&](int lane) {
        visit(first_row(word) + lane, code_of(evaluator_.result().load(lane)));
      });
    }
  }

 private:
  const Program program_;
  Evaluator evaluator_;
};

}  // namespace spectre
