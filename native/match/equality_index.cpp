#include "match/equality_index.hpp"

#include <numeric>

#include "expr/evaluator.hpp"

namespace spectre {

EqualityIndex::EqualityIndex(const Program& key, const Mask* gate, Team& team) {
  const int64_t rows = key.table().rows;
  const Buffer<uint32_t> group_of_entry(rows);
  const Bitmap keyed(rows);
  int64_t entries = 0;
  Evaluator evaluator(key);
  evaluator.run_on_inputs();
  team.for_each_block({0, rows}, [&](Row first, int) {
    const Word word = word_of(first);
    if (gate[word] == 0) return;
    evaluator.run_on_rows(first, gate[word]);
    const Register& result = evaluator.result();
    keyed[word] = gate[word] & result.present();
    uint64_t codes[kLanes];
    int count = 0;
    for_each_lane(keyed[word], [&](int lane) { codes[count++] = code_of(result.load(lane)); });
    groups_.number(codes, count, &group_of_entry[entries]);
    entries += count;
  });
  // A counting sort. The counts sit two places late, and placing the rows leaves them in place.
  starts_ = Buffer<int64_t>(groups() + 2);
  for (int64_t entry = 0; entry < entries; ++entry) ++starts_[group_of_entry[entry] + 2];
  std::partial_sum(starts_.data(), starts_.data() + groups() + 2, starts_.data());
  rows_ = Buffer<Row>(entries);
  const uint32_t* group = group_of_entry.data();
  team.for_each_block({0, rows}, [&](Row first, int) {
    for_each_lane(keyed[word_of(first)],
                  [&](int lane) { rows_[starts_[*group++ + 1]++] = first + lane; });
  });
}

}  // namespace spectre
