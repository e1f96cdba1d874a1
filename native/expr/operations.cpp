#include "expr/operations.hpp"

#include <stdexcept>

#include "expr/evaluator.hpp"
#include "expr/numeric_operations.hpp"

namespace spectre {
namespace {

template <int kWidth>
void read_column(Register& target, Evaluator& evaluator) {
  const int64_t shift = target.instruction->node->place.shift;
  static_cast<Block&>(target) =
      target.instruction->column->read(evaluator.first() + shift, kWidth, target.storage);
  if (shift != 0) evaluator.clip_to_partitions(target, shift, kWidth);
}

template <int kWidth>
void number_rows(Register& target, Evaluator& evaluator) {
  const Table& table = evaluator.program().table();
  for_each_lane(
      first_lanes(std::min<int64_t>(kWidth, table.rows - evaluator.first())),
      [&](int lane) { target.out<Row>()[lane] = table.input_row(evaluator.first() + lane); });
}

void conjoin(Register& target, Evaluator&) {
  const Register &left = *target.args[0], &right = *target.args[1];
  target.failed = left.failed | (right.failed & ~left.is_false());
  target.bits = left.is_true() & right.is_true();
  target.nulls = ~(target.bits | left.is_false() | right.is_false());
}

void disjoin(Register& target, Evaluator&) {
  const Register &left = *target.args[0], &right = *target.args[1];
  target.failed = left.failed | (right.failed & ~left.is_true());
  target.bits = left.is_true() | right.is_true();
  target.nulls = ~(target.bits | (left.is_false() & right.is_false()));
}

void invert(Register& target, Evaluator&) {
  inherit_masks(target);
  target.bits = ~target.args[0]->bits;
}

void test_null(Register& target, Evaluator&) {
  target.bits = target.args[0]->nulls;
  target.failed = target.args[0]->failed;
}

// A wait for a later row is no error, and is not caught.
void catch_failures(Register& target, Evaluator& evaluator) {
  const Register& tried = *target.args[0];
  static_cast<Block&>(target) = tried;
  target.nulls |= tried.failed;
  target.failed = 0;
  if (!evaluator.program().table().open) return;
  for_each_lane(tried.failed & (target.instruction->varying ? evaluator.active() : 1),
                [&](int lane) {
                  if (evaluator.trace_failure(tried, lane).reason == kAwaitsRow)
                    target.failed |= bit_of(lane);
                });
}

// Takes the lanes of `chosen` from `first`, and the others from `second`.
template <int kWidth>
void blend(Register& target, Mask chosen, const Register& first, const Register& second) {
  const auto pick = [&](Mask Block::* mask) {
    return (first.*mask & chosen) | (second.*mask & ~chosen);
  };
  target.bits = pick(&Block::bits);
  target.nulls = pick(&Block::nulls);
  target.failed = (first.failed & chosen) | (second.failed & ~chosen);
  if (target.kind == Kind::Bool) return;
  const size_t width = width_of(target.kind);
  std::memcpy(target.storage, second.values, width * kWidth);
  for_each_lane(chosen & first_lanes(kWidth), [&](int lane) {
    std::memcpy(target.storage + lane * width, first.as<std::byte>() + lane * width, width);
  });
}

template <int kWidth>
void choose(Register& target, Evaluator&) {
  blend<kWidth>(target, target.args[0]->is_true(), *target.args[1], *target.args[2]);
  target.failed |= target.args[0]->failed;
}

template <int kWidth>
void coalesce(Register& target, Evaluator&) {
  const Register& first = *target.args[0];
  blend<kWidth>(target, ~first.nulls | first.failed, first, *target.args[1]);
}

template <int kWidth>
void test_membership(Register& target, Evaluator& evaluator) {
  inherit_masks(target);
  Mask bits = 0;
  for_each_lane(live_lanes<kWidth>(target, evaluator), [&](int lane) {
    bits |= Mask{target.instruction->integers->contains(target.args[0]->as<int64_t>()[lane])}
            << lane;
  });
  target.bits = bits;
}

template <int kWidth>
void look_up(Register& target, Evaluator& evaluator) {
  inherit_masks(target);
  for_each_lane(live_lanes<kWidth>(target, evaluator), [&](int lane) {
    target.out<int64_t>()[lane] =
        target.instruction->texts->find(target.args[0]->as<std::string_view>()[lane]);
  });
}

void look_up_column(Register& target, Evaluator& evaluator) {
  target.nulls = target.instruction->texts->find_rows(evaluator.first(), evaluator.active(),
                                                      target.out<int64_t>(), evaluator.kernels());
}

// Returns the lanes to call the function for.
template <int kWidth>
Mask prepare_call(Register& target, Evaluator& evaluator, bool accepts_null) {
  target.nulls = target.failed = 0;
  for (const int arg : target.instruction->args) {
    target.failed |= evaluator[arg].failed;
    if (!accepts_null) target.nulls |= evaluator[arg].nulls;
  }
  return live_lanes<kWidth>(target, evaluator);
}

// Lane after lane. They are made in place and all at once, since a fresh Value is slow to copy.
std::span<const Value> arguments_of(const Register& target, Evaluator& evaluator, Mask lanes) {
  const auto& args = target.instruction->args;
  const size_t count = args.size() * std::popcount(lanes);
  std::vector<Value>& values = evaluator.arguments();
  if (values.size() < count) values.resize(count);
  for (size_t arg = 0; arg < args.size(); ++arg) {
    const Register& source = evaluator[args[arg]];
    size_t at = arg;
    for_each_lane(lanes, [&](int lane) {
      new (&values[std::exchange(at, at + args.size())]) Value(source.load(lane));
    });
  }
  return {values.data(), count};
}

template <int kWidth>
void call_function(Register& target, Evaluator& evaluator) {
  const ScalarFunction& function = *target.instruction->node->function;
  const Mask lanes = prepare_call<kWidth>(target, evaluator, function.accepts_null);
  const Value* next = arguments_of(target, evaluator, lanes).data();
  const size_t count = target.instruction->args.size();
  Arena& arena = evaluator.arena(target);
  for_each_lane(lanes, [&](int lane) {
    target.store(lane, function.apply({std::exchange(next, next + count), count}, arena));
  });
}

template <int kWidth>
void call_host(Register& target, Evaluator& evaluator) {
  const Mask lanes = prepare_call<kWidth>(target, evaluator, false);
  if (lanes == 0) return;
  Value results[kWidth];
  target.instruction->node->host(arguments_of(target, evaluator, lanes),
                                 std::span(results, std::popcount(lanes)), evaluator.arena(target));
  const Value* next = results;
  for_each_lane(lanes, [&](int lane) { target.store(lane, *next++); });
}

template <int kWidth>
Operation operation_of(const Instruction& instruction, Kind operand) {
  switch (instruction.node->op) {
    case Op::Column:
      return read_column<kWidth>;
    case Op::RowNumber:
      return number_rows<kWidth>;
    case Op::And:
      return conjoin;
    case Op::Or:
      return disjoin;
    case Op::Not:
      return invert;
    case Op::IsNull:
      return test_null;
    case Op::If:
      return choose<kWidth>;
    case Op::Coalesce:
      return coalesce<kWidth>;
    case Op::Try:
      return catch_failures;
    case Op::Equal:
      return comparison_of<kWidth, Comparison::Equal>(operand);
    case Op::NotEqual:
      return comparison_of<kWidth, Comparison::NotEqual>(operand);
    case Op::Less:
      return comparison_of<kWidth, Comparison::Less>(operand);
    case Op::LessEqual:
      return comparison_of<kWidth, Comparison::LessEqual>(operand);
    case Op::Add:
      return arithmetic_of<kWidth, Arithmetic::Add>(operand);
    case Op::Subtract:
      return arithmetic_of<kWidth, Arithmetic::Subtract>(operand);
    case Op::Multiply:
      return arithmetic_of<kWidth, Arithmetic::Multiply>(operand);
    case Op::Divide:
      return arithmetic_of<kWidth, Arithmetic::Divide>(operand);
    case Op::Negate:
      return arithmetic_of<kWidth, Arithmetic::Negate>(operand);
    case Op::Absolute:
      return arithmetic_of<kWidth, Arithmetic::Absolute>(operand);
    case Op::SquareRoot:
      return calculate_floats<kWidth, Arithmetic::SquareRoot>;
    case Op::ToFloat:
      return convert_to_float<kWidth>;
    case Op::In:
      return test_membership<kWidth>;
    case Op::Lookup:
      return instruction.column ? look_up_column : look_up<kWidth>;
    case Op::Function:
      return call_function<kWidth>;
    case Op::Host:
      return call_host<kWidth>;
    default:
      throw std::logic_error("a leaf of an expression has no operation");
  }
}

template <size_t kBytes>
void fill_lanes(std::byte* lanes, const void* source) {
  std::byte value[kBytes];
  std::memcpy(value, source, kBytes);
  for (int lane = 0; lane < kLanes; ++lane) std::memcpy(lanes + lane * kBytes, value, kBytes);
}

}  // namespace

Operation select_operation(const Instruction& instruction, Kind operand) {
  if (instruction.fused) return compare_fused;
  return instruction.varying ? operation_of<kLanes>(instruction, operand)
                             : operation_of<1>(instruction, operand);
}

Operation reading_operation(const Instruction& instruction) {
  return instruction.varying ? read_column<kLanes> : read_column<1>;
}

void broadcast_operation(Register& target, Evaluator&) {
  const Register& source = *target.args[0];
  target.bits = -(source.bits & 1);
  target.nulls = -(source.nulls & 1);
  target.failed = -(source.failed & 1);
  if (target.kind == Kind::Bool) return;
  (width_of(target.kind) == 8 ? fill_lanes<8> : fill_lanes<16>)(target.storage, source.values);
}

}  // namespace spectre
