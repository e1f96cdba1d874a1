#include "input/gates.hpp"

namespace spectre {

void reorder_gates(std::span<Gate* const> gates, const Placement& placement, Team& team) {
  std::vector<Mask*> bitmaps;
  for (Gate* gate : gates) {
    bitmaps.push_back(&gate->rows[0]);
    if (gate->has_doubt) bitmaps.push_back(&gate->doubt[0]);
  }
  placement.move_bits(std::vector<const Mask*>(bitmaps.begin(), bitmaps.end()), bitmaps, team);
  for (Mask* bitmap : bitmaps)
    std::fill(bitmap + words_for(placement.rows), bitmap + words_for(placement.input_rows), 0);
}

void compute_gates(const Program& filters, std::span<Gate* const> gates, Team& team) {
  std::vector<const Column*> columns;
  for (const Instruction& each : filters.instructions()) {
    if (each.column && std::ranges::count(columns, each.column) == 0)
      columns.push_back(each.column);
  }
  std::vector<std::optional<Evaluator>> evaluators(team.size());
  team.for_each_slice(filters.table().rows, [&](Extent slice, int worker) {
    if (!evaluators[worker]) evaluators[worker].emplace(filters).run_on_inputs();
    Evaluator& evaluator = *evaluators[worker];
    for (Word word = word_of(slice.begin); first_row(word) < slice.end; ++word) {
      if (filters.works_by_row()) team.interrupt().check();
      const Mask lanes = first_lanes(slice.end - first_row(word));
      for (const Column* column : columns) column->fetch_ahead(first_row(word));
      evaluator.run_on_rows(first_row(word), lanes);
      for (size_t index = 0; index < gates.size(); ++index) {
        Gate& gate = *gates[index];
        const auto [rows, doubt] = gate.read(evaluator.result(index), lanes);
        gate.rows[word] = rows;
        if (doubt != 0) gate.doubt[word] = doubt;
      }
    }
  });
}

}  // namespace spectre
