// A block program that is one comparison of numbers, run without the evaluator.
//
// Most look-back conditions are like `B.price > A.price`. Their kernel takes a few nanoseconds, and
// the calls and registers around it would take as long again.
#pragma once

#include <algorithm>

#include "expr/evaluator.hpp"

namespace spectre {

class DirectTest {
 public:
  // Nothing unless each operand is a column of the block, or the same for all of its rows.
  static std::optional<DirectTest> of(Evaluator& evaluator);

  // Call after the evaluator's `run_on_inputs`, and when the table has changed.
  void forget_rows() { rows_ = {}; }

  // The rows of the block on which it holds. Nothing if a NULL or a failure may be involved.
  [[gnu::always_inline]] std::optional<Mask> run(Row first) {
    if (!rows_.contains(first) && !seek(first)) return std::nullopt;
    const auto at = [&]<class T>(int operand, T) {
      return static_cast<const T*>(values_[operand]) + ((first - rows_.begin) & moves_[operand]);
    };
    if (fused_) return fused_(at(0, 0.0), at(1, 0.0), at(2, 0.0), form_);
    return floats_ ? floats_(at(0, 0.0), at(1, 0.0)) : integers_(at(0, Row{}), at(1, Row{}));
  }

  // Calls `visit(word, test)` for the words from `from` on, while it returns true and they need no
  // evaluator. `test()` is as `run`. Returns the word at which it stopped.
  template <class Visit>
  [[gnu::always_inline]] Word scan(Word from, Word to, Visit visit) {
    if (from >= to || (!rows_.contains(first_row(from)) && !seek(first_row(from)))) return from;
    to = std::min(to, words_for(rows_.end));
    std::array<const std::byte*, 3> at;
    std::array<int64_t, 3> strides;
    for (size_t i = 0; i < 3; ++i) {
      strides[i] = 8 * kLanes & moves_[i];
      at[i] = static_cast<const std::byte*>(values_[i]) +
              8 * ((first_row(from) - rows_.begin) & moves_[i]);
    }
    const auto loop = [&](auto test) {
      for (; from < to && visit(from, test); ++from) {
        for (size_t i = 0; i < 3; ++i) at[i] += strides[i];
      }
      return from;
    };
    const auto real = [&](size_t i) { return reinterpret_cast<const double*>(at[i]); };
    const auto whole = [&](size_t i) { return reinterpret_cast<const int64_t*>(at[i]); };
    if (fused_)
      return loop([&, run = fused_, form = form_] { return run(real(0), real(1), real(2), form); });
    if (floats_) return loop([&, run = floats_] { return run(real(0), real(1)); });
    return loop([&, run = integers_] { return run(whole(0), whole(1)); });
  }

 private:
  bool seek(Row first);

  std::vector<const Register*> operands_;  // In the kernel's order.
  Mask (*integers_)(const int64_t*, const int64_t*) = nullptr;
  Mask (*floats_)(const double*, const double*) = nullptr;
  Mask (*fused_)(const double*, const double*, const double*, FusedComparison) = nullptr;
  FusedComparison form_{};

  Extent rows_;                          // The blocks that begin here lie in place in every column.
  std::array<const void*, 3> values_{};  // At the first of these rows.
  std::array<int64_t, 3> moves_{};       // All ones for a column, and 0 for any other operand.
};

}  // namespace spectre
