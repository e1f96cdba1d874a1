#include "expr/program.hpp"

#include <map>

#include "expr/operations.hpp"

namespace spectre {

Program::Program(const Graph& graph, const Table& table, std::span<const NodeId> roots, Shape shape,
                 const Kernels& kernels, int running)
    : graph_(graph), table_(table), shape_(shape), kernels_(kernels), running_(running) {
  std::map<NodeId, int> instruction_of;
  for (std::vector<NodeId> pending(roots.begin(), roots.end()); !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!instruction_of.emplace(id, 0).second) continue;
    for (const NodeId arg : operands_of(id)) pending.push_back(arg);
  }
  for (auto& [id, instruction] : instruction_of) {
    std::vector<int> args;
    for (const NodeId arg : operands_of(id)) args.push_back(instruction_of[arg]);
    instruction = emit(id, std::move(args));
  }
  for (const NodeId root : roots) {
    results_.push_back(shape == Shape::Single ? instruction_of[root]
                                              : broadcast(instruction_of[root]));
  }
}

std::vector<NodeId> Program::operands_of(NodeId id) const {
  const Node& node = graph_.nodes[id];
  if (is_input(node) || reads_column_itself(node) || term_of(id)) return {};
  const std::optional<Fusion> fusion = fusion_of(id);
  return fusion ? fusion->operands : node.args;
}

// Only arithmetic that reads a column of the block: any other is computed once for many blocks.
std::optional<Program::Fusion> Program::fusion_of(NodeId id) const {
  const Node& test = graph_.nodes[id];
  if (shape_ != Shape::Block || (test.op != Op::Less && test.op != Op::LessEqual))
    return std::nullopt;
  const auto is_column = [&](NodeId each) {
    return term_of(each) ||
           (graph_.nodes[each].op == Op::Column && graph_.nodes[each].place.is_current());
  };
  for (const bool is_on_right : {false, true}) {
    const NodeId side = test.args[is_on_right];
    const bool is_absolute = graph_.nodes[side].op == Op::Absolute;
    const NodeId inner = is_absolute ? graph_.nodes[side].args[0] : side;
    const Node& node = graph_.nodes[inner];
    if (node.kind != Kind::Float || node.op < Op::Add || node.op > Op::Divide || term_of(side) ||
        std::ranges::none_of(node.args, is_column)) {
      continue;
    }
    const auto op = static_cast<Arithmetic>(static_cast<int>(node.op) - static_cast<int>(Op::Add));
    Fusion fusion{{op, is_absolute, is_on_right, test.op == Op::LessEqual}, node.args};
    fusion.operands.insert(is_on_right ? fusion.operands.begin() : fusion.operands.end(),
                           test.args[!is_on_right]);
    return fusion;
  }
  return std::nullopt;
}

bool Program::is_input(const Node& node) const {
  if (node.op == Op::Column || node.op == Op::RowNumber) {
    return shape_ == Shape::Gather || (shape_ != Shape::Starts && !node.place.is_current());
  }
  return node.op == Op::Classifier || node.op == Op::MatchNumber || node.op == Op::PeriodNumber ||
         node.op == Op::Aggregate;
}

// A lookup can skip the decoding of its column's texts.
bool Program::reads_column_itself(const Node& node) const {
  if (node.op != Op::Lookup || shape_ != Shape::Block) return false;
  const Node& arg = graph_.nodes[node.args[0]];
  return arg.op == Op::Column && arg.place.is_current() && arg.place.shift == 0;
}

const Column* Program::term_of(NodeId id) const {
  const auto found = table_.terms.find(id);
  return found == table_.terms.end() || shape_ == Shape::Gather ? nullptr : &found->second;
}

int Program::emit(NodeId id, std::vector<int> args) {
  const Node& node = graph_.nodes[id];
  Instruction next;
  next.id = id;
  next.node = &node;
  if ((next.column = term_of(id))) {
    next.stage = kPerRows;
    next.varying = shape_ != Shape::Single;
    next.run = reading_operation(next);
    instructions_.push_back(std::move(next));
    return static_cast<int>(instructions_.size() - 1);
  }
  if (is_input(node)) {
    next.stage = kPerInputs;
    next.varying = shape_ == Shape::Gather || (running_ >= 0 && node.op == Op::Aggregate &&
                                               graph_.sets[node.place.set][running_]);
  } else if (node.op == Op::Column || node.op == Op::RowNumber || reads_column_itself(node)) {
    next.stage = kPerRows;
    next.varying = shape_ != Shape::Single;
    if (node.op == Op::Column) next.column = &table_.columns[node.column];
    if (node.op == Op::Lookup) next.column = &table_.columns[graph_.nodes[node.args[0]].column];
  }
  for (const int arg : args) {
    next.stage = std::max(next.stage, instructions_[arg].stage);
    next.varying |= instructions_[arg].varying;
  }
  for (int& arg : args) arg = next.varying ? broadcast(arg) : arg;
  next.args = std::move(args);
  if (const std::optional<Fusion> fusion = fusion_of(id)) next.fused = fusion->form;
  if (node.op == Op::In) next.integers = std::make_shared<IntegerSet>(node.integers);
  if (node.op == Op::Lookup)
    next.texts = std::make_shared<TextIndex>(node.texts, next.column, shape_ != Shape::Gather);
  if (is_input(node)) {
    inputs_.push_back(static_cast<int>(instructions_.size()));
  } else if (node.op != Op::Constant) {
    const Kind operand = node.args.empty() ? node.kind : graph_.nodes[node.args[0]].kind;
    next.run = select_operation(next, operand);
    works_by_row_ |= next.varying && (node.op == Op::Function || node.op == Op::Host);
  }
  instructions_.push_back(std::move(next));
  return static_cast<int>(instructions_.size() - 1);
}

int Program::broadcast(int uniform) {
  if (instructions_[uniform].varying) return uniform;
  Instruction spread;
  spread.node = instructions_[uniform].node;
  spread.run = broadcast_operation;
  spread.args = {uniform};
  spread.stage = instructions_[uniform].stage;
  spread.varying = spread.broadcasts = true;
  instructions_.push_back(std::move(spread));
  return static_cast<int>(instructions_.size() - 1);
}

}  // namespace spectre
