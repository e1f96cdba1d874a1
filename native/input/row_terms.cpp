#include "input/row_terms.hpp"

#include "expr/evaluator.hpp"

namespace spectre {
namespace {

// Calls of the host are too dear to make for rows that no search may come to.
std::vector<bool> find_row_only(const Graph& graph) {
  std::vector<bool> row_only;
  for (const Node& node : graph.nodes) {
    const bool is_leaf_of_match = node.op >= Op::RowNumber && node.op <= Op::Aggregate;
    row_only.push_back(!is_leaf_of_match && node.op != Op::Host && node.place.is_current() &&
                       std::ranges::all_of(node.args, [&](NodeId arg) { return row_only[arg]; }));
  }
  return row_only;
}

std::optional<Column> compute(const Program& term, Kind kind, Team& team) {
  struct Storage {
    Buffer<uint64_t> values;
    Bitmap validity;
  };
  const int64_t rows = term.table().rows;
  const int64_t values_per_word = kind == Kind::Bool ? 1 : kLanes;
  const auto storage = std::make_shared<Storage>(
      Buffer<uint64_t>::unfilled(words_for(rows) * values_per_word), Bitmap(rows));
  std::atomic<bool> fails = false, has_nulls = false;
  team.for_each_slice(rows, [&](Extent slice, int) {
    Evaluator evaluator(term);
    evaluator.run_on_inputs();
    for (Word word = word_of(slice.begin); first_row(word) < slice.end && !fails; ++word) {
      const Mask lanes = first_lanes(slice.end - first_row(word));
      evaluator.run_on_rows(first_row(word), lanes);
      const Register& result = evaluator.result();
      std::memcpy(&storage->values[word * values_per_word],
                  kind == Kind::Bool ? &result.bits : result.values, values_per_word * 8);
      storage->validity[word] = ~result.nulls;
      if ((result.failed & lanes) != 0) fails = true;
      if ((result.nulls & lanes) != 0) has_nulls.store(true, std::memory_order_relaxed);
    }
  });
  if (fails) return std::nullopt;
  const auto* validity = reinterpret_cast<const uint8_t*>(storage->validity.data());
  Column column(kind);
  column.append({.layout = decoded_layout(kind),
                 .size = rows,
                 .validity = has_nulls ? validity : nullptr,
                 .values = storage->values.data()},
                storage);
  return column;
}

}  // namespace

void compute_row_terms(const Graph& graph, NodeId residual, Table& table, const Kernels& kernels,
                       Team& team) {
  const std::vector<bool> row_only = find_row_only(graph);
  std::vector<bool> wanted(residual + 1);
  wanted[residual] = true;
  for (NodeId id = residual; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    if (!wanted[id] || node.args.empty() || node.op == Op::Aggregate || table.terms.contains(id)) {
      continue;
    }
    if (row_only[id] && (node.kind == Kind::Bool || width_of(node.kind) == 8)) {
      const Program term(graph, table, {&id, 1}, Shape::Block, kernels);
      if (std::optional<Column> column = compute(term, node.kind, team)) {
        table.terms.emplace(id, std::move(*column));
      }
      continue;
    }
    for (const NodeId arg : node.args) wanted[arg] = true;
  }
}

}  // namespace spectre
