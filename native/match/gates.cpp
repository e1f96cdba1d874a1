#include "match/gates.hpp"

#include "expr/evaluator.hpp"

namespace spectre {
namespace {

Bitmap reordered(const Bitmap& bits, const Row* order, int64_t size, Team& team) {
  Bitmap moved(size);
  team.for_each_slice(size, [&](Extent slice, int) {
    for (Row first = slice.begin; first < slice.end; first += kLanes) {
      Mask word = 0;
      for (Row row = std::min(slice.end, first + kLanes); row-- > first;) {
        word = word << 1 | Mask{bits.test(order[row])};
      }
      moved[word_of(first)] = word;
    }
  });
  return moved;
}

}  // namespace

void Gate::reorder(const Row* order, int64_t size, Team& team) {
  rows = reordered(rows, order, size, team);
  if (has_doubt) doubt = reordered(doubt, order, size, team);
}

void compute_gates(const Program& filters, std::span<Gate* const> gates, Team& team) {
  std::vector<std::optional<Evaluator>> evaluators(team.size());
  team.for_each_slice(filters.table().rows, [&](Extent slice, int worker) {
    if (!evaluators[worker]) evaluators[worker].emplace(filters).run_on_inputs();
    Evaluator& evaluator = *evaluators[worker];
    for (Word word = word_of(slice.begin); first_row(word) < slice.end; ++word) {
      if (filters.works_by_row()) team.interrupt().check();
      const Mask lanes = first_lanes(slice.end - first_row(word));
      evaluator.run_on_rows(first_row(word), lanes);
      for (size_t index = 0; index < gates.size(); ++index) {
        Gate& gate = *gates[index];
        const Register& result = evaluator.result(index);
        const Mask doubt = (result.failed | (gate.null_is_doubt ? result.nulls : 0)) & lanes;
        gate.rows[word] = (result.is_true() & lanes) | doubt;
        if (doubt == 0) continue;
        gate.doubt[word] = doubt;
        gate.has_doubt.store(true, std::memory_order_relaxed);
      }
    }
  });
}

}  // namespace spectre
