#include "input/index/node_numbers.hpp"

#include <algorithm>

namespace spectre {
namespace {

// Each graph has its own codes for its texts, so a test of a code is known by the texts that pass.
bool sign_test_of_texts(const Graph& graph, const Node& test, Signature& signature) {
  const auto is_lookup = [&](NodeId arg) { return graph.nodes[arg].op == Op::Lookup; };
  const auto lookup = std::ranges::find_if(test.args, is_lookup);
  signature.add(lookup != test.args.end());
  if (lookup == test.args.end()) return false;
  const std::vector<std::string>& texts = graph.nodes[*lookup].texts;
  std::vector<std::string_view> named;
  if (test.op == Op::In) {
    for (const int64_t code : test.integers) named.push_back(texts[code]);
  } else {
    const bool is_left = lookup == test.args.begin();
    const auto bound = texts.begin() + graph.nodes[test.args[is_left]].constant.integer;
    const bool is_range = test.op == Op::LessEqual;
    named.assign(is_range && is_left ? texts.begin() : bound,
                 is_range && !is_left ? texts.end() : bound + 1);
    signature.add(is_left);
  }
  std::ranges::sort(named);
  for (const std::string_view text : named) signature.add_text(text);
  return true;
}

void sign_contents(const Node& node, Signature& signature) {
  const Value& constant = node.constant;
  signature.add(constant.state, node.function, node.place.set, node.place.shift);
  if (constant.present() && constant.kind == Kind::Wide) signature.add(constant.wide);
  if (constant.present() && constant.kind == Kind::Bool) signature.add(constant.boolean);
  if (constant.present() && constant.kind == Kind::Int) signature.add(constant.integer);
  if (constant.present() && constant.kind == Kind::Float) signature.add(constant.real);
  for (const int64_t member : node.integers) signature.add(member);
  if (node.op == Op::Constant && !node.texts.empty()) signature.add_text(node.texts[0]);
  if (node.op == Op::Host) signature.add_text(node.host_identity);
  if (node.op == Op::Host && node.host_identity.empty()) signature.add(&node);
}

}  // namespace

int NodeNumbers::of(const Graph& graph, std::span<const int> columns, NodeId root) {
  if (graph_ != &graph || columns_ != columns.data()) numbers_.clear();
  graph_ = &graph;
  columns_ = columns.data();
  while (std::ssize(numbers_) <= root) {
    const Node& node = graph.nodes[numbers_.size()];
    Signature signature;
    signature.add(node.op, node.kind, node.args.size());
    const bool tests_texts = sign_test_of_texts(graph, node, signature);
    for (const NodeId arg : node.args) {
      if (!tests_texts || graph.nodes[arg].op == Op::Lookup) signature.add(numbers_[arg]);
    }
    if (node.op == Op::Column) signature.add(columns[node.column]);
    if (!tests_texts) sign_contents(node, signature);
    numbers_.push_back(std::move(signature).number_in(known_));
  }
  return numbers_[root];
}

}  // namespace spectre
