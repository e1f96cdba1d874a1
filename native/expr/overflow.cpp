#include "expr/overflow.hpp"

namespace spectre {
namespace {

// No more is needed to say that it may not fit, and the product of two such fits a Wide.
constexpr Wide kAnyInteger = Wide{1} << 63;
// A longer expression is not worth the depth of calls.
constexpr size_t kMostNodes = 256;

}  // namespace

bool OverflowProof::is_safe(NodeId root) {
  std::vector<const Node*> nodes = graph_.reachable({root});
  if (nodes.size() > kMostNodes) return false;
  std::erase_if(nodes, [](const Node* node) { return !node->fails_itself; });
  const auto can_only_overflow = [](const Node* node) {
    const bool calculates =
        node->op >= Op::Add && node->op <= Op::Absolute && node->op != Op::Divide;
    return node->kind == Kind::Int && (calculates || node->op == Op::Aggregate);
  };
  return !nodes.empty() && std::ranges::all_of(nodes, can_only_overflow) &&
         std::ranges::all_of(nodes,
                             [&](const Node* node) { return magnitude_of(*node) < kAnyInteger; });
}

Wide OverflowProof::magnitude_of(NodeId id) {
  if (!of_nodes_.contains(id))
    of_nodes_[id] = std::min(kAnyInteger, magnitude_of(graph_.nodes[id]));
  return of_nodes_[id];
}

Wide OverflowProof::magnitude_of(const Node& node) {
  if (node.kind != Kind::Int) return kAnyInteger;
  const auto arg = [&](size_t index) { return magnitude_of(node.args[index]); };
  switch (node.op) {
    case Op::Constant:
      return node.constant.null()
                 ? 0
                 : std::max<Wide>(node.constant.integer, -Wide{node.constant.integer});
    case Op::Column:
      if (!of_columns_.contains(node.column))
        of_columns_[node.column] = magnitude_in(table_.columns[node.column]);
      return of_columns_[node.column];
    case Op::Aggregate:
      return node.fold == Fold::Count ? table_.rows
             : node.fold == Fold::Sum ? arg(0) * table_.rows
                                      : arg(0);
    case Op::Add:
    case Op::Subtract:
      return arg(0) + arg(1);
    case Op::Multiply:
      return arg(0) * arg(1);
    case Op::Negate:
    case Op::Absolute:
      return arg(0);
    case Op::If:
      return std::max(arg(1), arg(2));
    case Op::Coalesce:
      return std::max(arg(0), arg(1));
    default:
      return kAnyInteger;
  }
}

// The bits that some absolute value has, which is less than twice the greatest.
Wide OverflowProof::magnitude_in(const Column& column) const {
  std::atomic<uint64_t> all = 0;
  team_.for_each_slice(column.size(), [&](Extent slice, int) {
    Scratch scratch;
    uint64_t bits = 0;
    team_.for_each_block(slice, [&](Row first, int count) {
      const Block block = column.read(first, count, &scratch);
      const auto* values = static_cast<const int64_t*>(block.values);
      const auto add = [&](int lane) { bits |= values[lane] ^ values[lane] >> 63; };
      if (block.nulls != 0) return for_each_lane(first_lanes(count) & ~block.nulls, add);
      for (int lane = 0; lane < count; ++lane) add(lane);
    });
    all |= bits;
  });
  return Wide{all} + 1;
}

}  // namespace spectre
