// One aggregate over a growing and shrinking match, at O(1) a row either way.
//
// To take rows back, it keeps its state after each word of them. Only in a word that is given back
// in part does it keep one for each row.
#pragma once

#include <unordered_set>

#include "expr/evaluator.hpp"
#include "match/bound/path.hpp"

namespace spectre {

class Accumulator {
 public:
  // `arguments` has the Block shape. Without `history`, only `clear` can take rows back.
  Accumulator(const Node& node, const Program& arguments, bool history);

  // The newest row that was added.
  Row last() const { return states_.back().row; }

  // If the arguments see the match, show it to them before each `add`.
  bool sees_match() const { return sees_match_; }
  void show(const Value& classifier, const Value& match_number);
  void add(Word word, Mask rows);
  // It may drop earlier rows of that word too, which must then be added again.
  void drop_after(Row row);
  void clear();
  // Call when the table has gained rows.
  void forget_block() { evaluated_.word = -1; }

  Value value() const;

  // Gives `out`, in each of these consecutive lanes, the value if all rows up to it were added.
  // False if one of them would be a failure.
  bool preview(Word word, Mask rows, Register& out);
  static bool can_preview(const Node& node, const Program& arguments);
  static void preview_count(Mask rows, Mask counted, int64_t before, Register& out);

  // Appends all that the future values depend on. False if that has no small description.
  bool describe(std::vector<int64_t>& signature) const;

  size_t bytes() const { return states_.size() * sizeof(State) + items_.size() * sizeof(Value); }

 private:
  struct State {
    Row row = kNoRow;
    Row first = kNoRow;  // Of the rows since the state before.
    int64_t count = 0;
    Value value;  // The sum, the squared error or the best row's value; or a failure.
    Value key;    // The mean, or the best key.
  };

  // Welford's update.
  struct Spread {
    explicit Spread(const State& state)
        : count(state.count),
          mean(count > 0 ? state.key.real : 0),
          error(count > 0 ? state.value.real : 0) {}

    void add(double term) {
      const double before = mean;
      mean += (term - before) / static_cast<double>(++count);
      error += (term - before) * (term - mean);
    }

    void store(State& state) const {
      state.count = count;
      state.value = Value(error);
      state.key = Value(mean);
    }

    int64_t count;
    double mean, error;
  };

  struct Hash {
    size_t operator()(const Value& value) const { return hash(value); }
  };
  struct Same {
    bool operator()(const Value& a, const Value& b) const {
      return a.null() || b.null() ? a.null() == b.null() : compare(a, b) == 0;
    }
  };

  const Register& evaluate(Word word, Mask rows);
  void fold_all(const Register& terms, Word word, Mask rows);
  template <class Term, class Sum>
  static void add_terms(State& state, const Term* terms, Mask rows);
  void fold(State& state, int lane);
  bool is_new(const Value& value, Row row);

  const Node& node_;
  bool history_;
  bool sees_match_;
  Evaluator arguments_;
  RowMask evaluated_{-1, 0};
  Word word_in_parts_ = -1;
  std::vector<State> states_{1};
  std::vector<Value> items_;
  std::unordered_set<Value, Hash, Same> seen_;
  std::vector<std::pair<Row, Value>> first_seen_;
  Arena kept_;
};

}  // namespace spectre
