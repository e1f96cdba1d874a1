#include "input/gates.hpp"

namespace spectre {
namespace {

constexpr uint64_t kLowBits = 0x0101010101010101;

// Between eight bits, and the low bits of eight bytes.
uint64_t spread(uint8_t bits) {
  return ((bits * kLowBits & 0x8040201008040201) + 0x7F * kLowBits) >> 7 & kLowBits;
}
Mask collect(uint64_t bytes) { return (bytes & kLowBits) * 0x0102040810204080 >> 56; }

// Up to eight bitmaps move together, as one byte for each row.
void reorder(std::span<Bitmap* const> bitmaps, const Table& table, Team& team) {
  const Buffer<uint8_t> moved(first_row(words_for(table.rows)));
  const std::vector<Extent> shares = team.shares_of(table.rows);
  team.for_each(shares.size(), [&](size_t share, int) {
    team.for_each_block(shares[share], [&, out = moved.data()](Row first, int count) {
      uint64_t eights[8] = {};
      for (size_t plane = 0; plane < bitmaps.size(); ++plane) {
        const Mask bits = (*bitmaps[plane])[word_of(first)];
        for (int i = 0; i < 8; ++i) eights[i] |= spread(bits >> 8 * i) << plane;
      }
      const RowIndex* places = &table.places[first];
      for (int i = 0; i < count; ++i) out[places[i]] = reinterpret_cast<const uint8_t*>(eights)[i];
    });
  });
  team.for_each_slice(table.rows, [&](Extent slice, int) {
    for (Row first = slice.begin; first < slice.end; first += kLanes) {
      uint64_t eights[8];
      std::memcpy(eights, &moved[first], sizeof eights);
      for (size_t plane = 0; plane < bitmaps.size(); ++plane) {
        Mask bits = 0;
        for (int i = 0; i < 8; ++i) bits |= collect(eights[i] >> plane) << 8 * i;
        (*bitmaps[plane])[word_of(first)] = bits;
      }
    }
  });
}

}  // namespace

void reorder_gates(std::span<Gate* const> gates, const Table& table, Team& team) {
  std::vector<Bitmap*> bitmaps;
  for (Gate* gate : gates) {
    bitmaps.push_back(&gate->rows);
    if (gate->has_doubt) bitmaps.push_back(&gate->doubt);
  }
  for (size_t done = 0; done < bitmaps.size(); done += 8) {
    reorder(std::span(bitmaps).subspan(done, std::min<size_t>(8, bitmaps.size() - done)), table,
            team);
  }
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
        const auto [rows, doubt] = gate.read(evaluator.result(index), lanes);
        gate.rows[word] = rows;
        if (doubt != 0) gate.doubt[word] = doubt;
      }
    }
  });
}

}  // namespace spectre
