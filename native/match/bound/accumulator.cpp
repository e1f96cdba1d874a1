#include "match/bound/accumulator.hpp"

namespace spectre {
namespace {

Value add_to_sum(const Value& sum, const Value& term) {
  if (term.kind == Kind::Float) return Value((sum.null() ? 0.0 : sum.real) + term.real);
  Wide total = sum.null() ? 0 : sum.wide;
  const Wide wide = term.kind == Kind::Int ? term.integer : term.wide;
  return __builtin_add_overflow(total, wide, &total) ? Value::failure("overflow") : Value(total);
}

Value convert_sum(const Value& sum, Kind kind) {
  if (!sum.present() || sum.kind == kind) return sum;
  if (kind == Kind::Float) return Value(static_cast<double>(sum.wide));
  const auto narrow = static_cast<int64_t>(sum.wide);
  return narrow == sum.wide ? Value(narrow) : Value::failure("integer overflow");
}

bool describe_value(const Value& value, std::vector<int64_t>& signature) {
  signature.push_back(static_cast<int64_t>(value.state));
  if (!value.present()) return true;
  if (value.kind == Kind::List) return false;
  if (value.kind == Kind::Text) {
    signature.push_back(std::ssize(value.text));
    signature.insert(signature.end(), value.text.begin(), value.text.end());
  } else if (value.kind == Kind::Wide) {
    signature.push_back(static_cast<int64_t>(value.wide));
    signature.push_back(static_cast<int64_t>(value.wide >> 64));
  } else {
    signature.push_back(value.kind == Kind::Float  ? std::bit_cast<int64_t>(value.real)
                        : value.kind == Kind::Bool ? value.boolean
                                                   : value.integer);
  }
  return true;
}

}  // namespace

Accumulator::Accumulator(const Node& node, const Program& arguments, bool history)
    : node_(node),
      history_(history),
      sees_match_(!arguments.inputs().empty()),
      arguments_(arguments) {
  if (!sees_match_) arguments_.run_on_inputs();
}

void Accumulator::show(const Value& classifier, const Value& match_number) {
  const Program& program = arguments_.program();
  for (const int input : program.inputs()) {
    const bool is_classifier = program.instructions()[input].node->op == Op::Classifier;
    arguments_[input].store(0, is_classifier ? classifier : match_number);
  }
  arguments_.run_on_inputs();
  evaluated_.word = -1;
}

// 128 bits hold any sum of 64-bit terms.
template <class Term, class Sum>
void Accumulator::add_terms(State& state, const Term* terms, Mask rows) {
  Sum sum = 0;
  if (state.count > 0) std::memcpy(&sum, &state.value.wide, sizeof sum);
  for_each_lane(rows, [&](int lane) { sum += terms[lane]; });
  state.count += std::popcount(rows);
  std::construct_at(&state.value, sum);
}

const Register& Accumulator::evaluate(Word word, Mask rows) {
  if (evaluated_.word != word || (rows & ~evaluated_.bits) != 0) {
    evaluated_ = {word, arguments_.program().works_by_row() || sees_match_ ? rows : kAll};
    arguments_.run_on_rows(first_row(word), evaluated_.bits);
  }
  return arguments_.result();
}

void Accumulator::add(Word word, Mask rows) {
  const Register& terms = evaluate(word, rows);
  if (history_ && (word == word_in_parts_ || arguments_.program().works_by_row()))
    return for_each_lane(rows, [&](int lane) { fold_all(terms, word, bit_of(lane)); });
  fold_all(terms, word, rows);
}

// The commonest folds go without a Value for each term.
void Accumulator::fold_all(const Register& terms, Word word, Mask rows) {
  if (history_) states_.push_back(states_.back());
  State& state = states_.back();
  state.first = lowest_row(word, rows);
  state.row = highest_row(word, rows);
  if (!node_.distinct && (terms.failed & rows) == 0 && !state.value.failed()) {
    const Mask present = rows & ~terms.nulls;
    if (node_.fold == Fold::Count) return void(state.count += std::popcount(present));
    if (node_.fold == Fold::Sum && present != 0 && terms.kind == Kind::Int)
      return add_terms<int64_t, Wide>(state, terms.as<int64_t>(), present);
    if (node_.fold == Fold::Sum && present != 0 && terms.kind == Kind::Float)
      return add_terms<double, double>(state, terms.as<double>(), present);
    if (node_.fold == Fold::SquaredError && present != 0) {
      Spread spread(state);
      for_each_lane(present, [&](int lane) { spread.add(terms.as<double>()[lane]); });
      return spread.store(state);
    }
  }
  for_each_lane(rows, [&](int lane) {
    state.row = first_row(word) + lane;
    if (!state.value.failed()) fold(state, lane);
  });
}

bool Accumulator::is_new(const Value& value, Row row) {
  if (seen_.contains(value)) return false;
  seen_.insert(first_seen_.emplace_back(row, kept_.keep(value)).second);
  return true;
}

void Accumulator::fold(State& state, int lane) {
  for (size_t arg = 0; arg < node_.args.size(); ++arg) {
    if (const Register& result = arguments_.result(arg); result.failed >> lane & 1) {
      const char* reason = arguments_.trace_failure(result, lane).reason;
      state.value =
          reason == kAwaitsRow ? Value::failure(reason) : kept_.keep(Value::failure(reason));
      return;
    }
  }
  const Value term = arguments_.result(node_.args.size() - 1).load(lane);
  if (term.null() && node_.fold != Fold::ArrayAgg) return;
  const bool picks = node_.fold == Fold::MinBy || node_.fold == Fold::MaxBy;
  if (node_.distinct && !picks && !is_new(term, state.row)) return;
  if (node_.fold == Fold::SquaredError) {
    Spread spread(state);
    spread.add(term.real);
    return spread.store(state);
  }
  ++state.count;
  if (node_.fold == Fold::Sum) {
    state.value = add_to_sum(state.value, term);
  } else if (node_.fold == Fold::ArrayAgg) {
    items_.push_back(kept_.keep(term));
  } else if (picks && (state.key.null() ||
                       compare(term, state.key) == (node_.fold == Fold::MinBy ? -1 : 1))) {
    state.key = kept_.keep(term);
    state.value = kept_.keep(arguments_.result(0).load(lane));
  }
}

void Accumulator::drop_after(Row row) {
  if (last() <= row) return;
  for (; last() > row; states_.pop_back()) {
    if (states_.back().first <= row) word_in_parts_ = word_of(row);
  }
  if (node_.fold == Fold::ArrayAgg) items_.resize(states_.back().count);
  for (; !first_seen_.empty() && first_seen_.back().first > last(); first_seen_.pop_back()) {
    seen_.erase(first_seen_.back().second);
  }
}

void Accumulator::clear() {
  if (last() == kNoRow) return;
  states_.resize(1);
  word_in_parts_ = -1;
  if (!history_) states_[0] = State();
  items_.clear();
  for (const auto& [row, value] : first_seen_) seen_.erase(value);
  first_seen_.clear();
  kept_.clear();
}

Value Accumulator::value() const {
  const State& state = states_.back();
  if (state.value.failed()) return state.value;
  if (node_.fold == Fold::Count) return Value(state.count);
  if (node_.fold == Fold::Sum) return convert_sum(state.value, node_.kind);
  if (node_.fold != Fold::ArrayAgg) return state.value;
  return items_.empty() ? Value() : Value(List{items_.data(), items_.size()});
}

bool Accumulator::describe(std::vector<int64_t>& signature) const {
  if (node_.fold == Fold::ArrayAgg) return false;
  const State& state = states_.back();
  if (node_.fold == Fold::Count || node_.fold == Fold::SquaredError) {
    signature.push_back(state.count);
  }
  constexpr size_t kFewValues = 32;
  if (first_seen_.size() > kFewValues) return false;
  signature.push_back(std::ssize(first_seen_));
  for (const auto& [row, value] : first_seen_) {
    if (!describe_value(value, signature)) return false;
  }
  return describe_value(state.value, signature) && describe_value(state.key, signature);
}

}  // namespace spectre
