#include "stream/matching/live_gates.hpp"

#include <utility>

namespace spectre {
namespace {

// Two keys, on two workers, can share a word.
void write_lanes(const Bitmap& bitmap, RowMask block, Mask bits) {
  const std::atomic_ref word(bitmap[block.word]);
  if (block.bits == kAll) return word.store(bits, std::memory_order_relaxed);
  const Mask changed = (word.load(std::memory_order_relaxed) ^ bits) & block.bits;
  if (changed != 0) word.fetch_xor(changed, std::memory_order_relaxed);
}

}  // namespace

bool LiveGates::follow_table() {
  if (std::exchange(size_, table_.rows) == table_.rows) return false;
  for (Gate* gate : gates_) {
    gate->rows = Bitmap(size_);
    gate->doubt = Bitmap(size_);
  }
  return true;
}

void LiveGates::compute(Evaluator& evaluator, RowMask block) {
  evaluator.run_on_rows(first_row(block.word), block.bits);
  for (size_t index = 0; index < gates_.size(); ++index) {
    Gate& gate = *gates_[index];
    const auto [rows, doubt] = gate.read(evaluator.result(index), block.bits);
    write_lanes(gate.rows, block, rows);
    write_lanes(gate.doubt, block, doubt);
  }
}

std::span<const RowMask> LiveGates::compute(std::span<const Extent> rows, Team& team) {
  blocks_.clear();
  for (const Extent extent : rows) {
    for (Word word = word_of(extent.begin); first_row(word) < extent.end; ++word) {
      if (blocks_.empty() || blocks_.back().word != word) blocks_.push_back({word, 0});
      blocks_.back().bits |= lanes_within(word, extent.begin, extent.end);
    }
  }
  if (!program_) program_.emplace(input_.compile(gates_));
  while (std::ssize(evaluators_) < team.size()) evaluators_.emplace_back(*program_).run_on_inputs();
  constexpr size_t kBlocksPerTask = 1 << 10;
  team.for_each((blocks_.size() + kBlocksPerTask - 1) / kBlocksPerTask,
                [&](size_t task, int worker) {
                  const size_t end = std::min(blocks_.size(), (task + 1) * kBlocksPerTask);
                  for (size_t i = task * kBlocksPerTask; i < end; ++i) {
                    if (program_->works_by_row()) team.interrupt().check();
                    compute(evaluators_[worker], blocks_[i]);
                  }
                });
  return blocks_;
}

}  // namespace spectre
