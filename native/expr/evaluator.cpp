#include "expr/evaluator.hpp"

#include "support/errors.hpp"

namespace spectre {
namespace {

size_t value_bytes(const Instruction& instruction) {
  if (instruction.node->kind == Kind::Bool) return 0;
  return instruction.varying ? kLanes * width_of(instruction.node->kind) : alignof(Scratch);
}

size_t reason_bytes(const Instruction& instruction) {
  const Op op = instruction.node->op;
  if (instruction.broadcasts || (op >= Op::And && op <= Op::LessEqual)) return 0;
  return instruction.varying ? kLanes * sizeof(char*) : alignof(Scratch);
}

}  // namespace

Evaluator::Evaluator(const Program& program)
    : program_(program), kernels_(program.kernels()), registers_(program.instructions().size()) {
  size_t bytes = 0;
  for (const Instruction& instruction : program.instructions()) {
    bytes += value_bytes(instruction) + reason_bytes(instruction);
  }
  storage_.resize(bytes / sizeof(Scratch) + 2);
  std::byte* free = reinterpret_cast<std::byte*>(storage_.data());
  for (size_t i = 0; i < registers_.size(); ++i) {
    const Instruction& instruction = program.instructions()[i];
    Register& target = registers_[i];
    target.instruction = &instruction;
    target.kind = instruction.node->kind;
    target.run = instruction.run;
    target.values = target.storage = free;
    target.reasons = reinterpret_cast<const char**>(free + value_bytes(instruction));
    free += value_bytes(instruction) + reason_bytes(instruction);
    for (size_t arg = 0; arg < target.args.size() && !instruction.args.empty(); ++arg) {
      target.args[arg] = &registers_[instruction.args[std::min(arg, instruction.args.size() - 1)]];
    }
    if (instruction.run) {
      stages_[instruction.stage].push_back(&target);
    } else if (const Node& node = *instruction.node; node.op == Op::Constant) {
      target.store(0, node.texts.empty() ? node.constant : Value(std::string_view(node.texts[0])));
    }
  }
  run<1>(kConstants);
}

void Evaluator::clip_to_partitions(Register& target, int64_t shift, int count) {
  const Table& table = program_.table();
  if (partition_ >= table.partitions()) partition_ = 0;  // A live stream's partitions come and go.
  if (!table.partition(partition_).contains(first_)) {
    const bool is_next =
        partition_ + 1 < table.partitions() && table.partition(partition_ + 1).contains(first_);
    partition_ = is_next ? partition_ + 1 : table.partition_of(first_);
  }
  Mask outside = 0;
  for (;; ++partition_) {
    const Extent rows = table.partition(partition_);
    const Row from = shift < 0 ? rows.begin : std::max(rows.begin, rows.end - shift);
    const Row to = shift < 0 ? std::min(rows.end, rows.begin - shift) : rows.end;
    outside |= first_lanes(to - first_) & ~first_lanes(from - first_);
    if (rows.end >= std::min(first_ + count, table.rows)) break;
  }
  target.nulls |= outside;
  target.failed = 0;  // A live stream's table is closed at its end.
  if (shift > 0 && table.open) {
    target.failed = outside & first_lanes(count);
    for_each_lane(target.failed, [&](int lane) { target.reasons[lane] = kAwaitsRow; });
  }
}

Failure Evaluator::trace_failure(const Register& failed, int lane) const {
  for (const Register* at = &failed;;) {
    const Instruction& instruction = *at->instruction;
    if (instruction.broadcasts) lane = 0;
    const auto fails = [&](int arg) { return (registers_[arg].failed >> lane & 1) != 0; };
    auto cause = std::ranges::find_if(instruction.args, fails);
    if (cause == instruction.args.end()) return {at->reasons[lane], instruction.node};
    if (!instruction.broadcasts && instruction.node->op == Op::If && !fails(instruction.args[0])) {
      cause = instruction.args.begin() + (at->args[0]->is_true() >> lane & 1 ? 1 : 2);
    }
    at = &registers_[*cause];
  }
}

void Evaluator::raise(const Register& failed, int lane, Row row) const {
  if ((failed.failed >> lane & 1) == 0) {
    return program_.table().raise(
        "a function failed, but not when it was called again; it must be deterministic", row);
  }
  const Failure failure = trace_failure(failed, lane);
  if (failure.reason == kAwaitsRow) throw Undecided();
  std::string message = failure.reason;
  if (!failure.node->source.empty()) message += " in " + failure.node->source;
  program_.table().raise(message, row);
}

}  // namespace spectre
