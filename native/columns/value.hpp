// One value of an expression, outside the evaluator's columnar registers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "support/kind.hpp"

namespace spectre {

struct Value;

// A view: the items live in an arena or an accumulator.
struct List {
  const Value* data;
  size_t size;

  std::span<const Value> items() const;
};

struct Value {
  // A failure is a value too: it becomes an error only if the rules of the language reach it.
  enum class State : uint8_t { Present, Null, Failed };

  union {
    Wide wide = 0;
    bool boolean;
    int64_t integer;
    double real;
    std::string_view text;
    List list;
    const char* reason;
  };
  Kind kind = Kind::Bool;
  State state = State::Null;

  Value() {}
  explicit Value(bool value) : boolean(value), kind(Kind::Bool), state(State::Present) {}
  explicit Value(int64_t value) : integer(value), kind(Kind::Int), state(State::Present) {}
  explicit Value(double value) : real(value), kind(Kind::Float), state(State::Present) {}
  explicit Value(Wide value) : wide(value), kind(Kind::Wide), state(State::Present) {}
  explicit Value(std::string_view value) : text(value), kind(Kind::Text), state(State::Present) {}
  explicit Value(List value) : list(value), kind(Kind::List), state(State::Present) {}
  explicit Value(const char*) = delete;

  // `why` is a literal, or lives in the arena.
  static Value failure(const char* why) {
    Value value;
    value.reason = why;
    value.state = State::Failed;
    return value;
  }

  bool present() const { return state == State::Present; }
  bool null() const { return state == State::Null; }
  bool failed() const { return state == State::Failed; }
};

inline std::span<const Value> List::items() const { return {data, size}; }

// A total order on present values of one kind: NaN is greatest, and the two zeros are equal.
int compare(const Value& left, const Value& right);

// Equal for values that compare as equal.
uint64_t hash(const Value& value);

}  // namespace spectre
