#include "expr/direct_test.hpp"

namespace spectre {
namespace {

bool is_column(const Instruction& instruction) {
  return instruction.stage == kPerRows && instruction.column && instruction.args.empty() &&
         instruction.node->op != Op::Lookup && instruction.node->place.shift == 0;
}

}  // namespace

std::optional<DirectTest> DirectTest::of(Evaluator& evaluator) {
  const Instruction& test = *evaluator.result().instruction;
  const Op op = test.node->op;
  if (op < Op::Equal || op > Op::LessEqual || test.broadcasts || test.column) return std::nullopt;
  DirectTest direct;
  for (const int arg : test.args) {
    const Instruction& operand = *evaluator[arg].instruction;
    if (operand.stage == kPerRows && !is_column(operand)) return std::nullopt;
    direct.operands_.push_back(&evaluator[arg]);
  }
  const Kernels& kernels = evaluator.kernels();
  const int comparison = static_cast<int>(op) - static_cast<int>(Op::Equal);
  if (test.fused) {
    direct.form_ = *test.fused;
    direct.fused_ =
        kernels.compare_fused[static_cast<int>(test.fused->op)][test.fused->allows_equal];
    if (test.fused->is_on_right)
      std::ranges::rotate(direct.operands_, direct.operands_.begin() + 1);
  } else if (direct.operands_[0]->kind == Kind::Float) {
    direct.floats_ = kernels.compare_floats[comparison];
  } else if (direct.operands_[0]->kind == Kind::Int) {
    direct.integers_ = kernels.compare_integers[comparison];
  } else {
    return std::nullopt;
  }
  return direct;
}

bool DirectTest::seek(Row first) {
  rows_ = {};
  int64_t rows = kEndless / 2;
  for (size_t i = 0; i < operands_.size(); ++i) {
    const Register& operand = *operands_[i];
    moves_[i] = operand.instruction->stage == kPerRows ? -1 : 0;
    if (moves_[i] == 0) {
      if (operand.present() != kAll) return false;
      values_[i] = operand.values;
      continue;
    }
    const Column& column = *operand.instruction->column;
    if (!(values_[i] = column.in_place(first, kLanes))) return false;
    rows = std::min(rows, column.end_of_chunk(first) - first);
  }
  rows_ = {first, first + rows - kLanes + 1};
  return true;
}

}  // namespace spectre
