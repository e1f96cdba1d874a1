#include "match/equality_index.hpp"

#include <numeric>

#include "expr/evaluator.hpp"

namespace spectre {

EqualityIndex::EqualityIndex(const Program& key, const Mask* gate, Team& team) {
  const int64_t rows = key.table().rows;
  buckets_ = std::bit_ceil(static_cast<size_t>(std::clamp<int64_t>(rows / 8, 1, 1 << 24)));
  const Buffer<uint32_t> bucket_of_row(rows);
  const Bitmap keyed(rows);
  team.for_each_slice(rows, [&](Extent slice, int) {
    Evaluator evaluator(key);
    evaluator.run_on_inputs();
    for (Word word = word_of(slice.begin); first_row(word) < slice.end; ++word) {
      if (gate[word] == 0) continue;
      evaluator.run_on_rows(first_row(word), gate[word]);
      keyed[word] = gate[word] & evaluator.result().present();
      for_each_lane(keyed[word], [&](int lane) {
        bucket_of_row[first_row(word) + lane] = bucket_of(evaluator.result().load(lane));
      });
    }
  });
  const auto for_each_keyed = [&](auto visit) {
    for (Word word = 0; word < words_for(rows); ++word) {
      if (word % 4096 == 0) team.interrupt().check();
      for_each_lane(keyed[word], [&](int lane) { visit(first_row(word) + lane); });
    }
  };
  // A counting sort. The counts sit two places late, and placing the rows leaves them in place.
  starts_ = Buffer<int64_t>(buckets_ + 2);
  for_each_keyed([&](Row row) { ++starts_[bucket_of_row[row] + 2]; });
  std::partial_sum(starts_.data(), starts_.data() + buckets_ + 2, starts_.data());
  rows_ = Buffer<Row>(starts_[buckets_ + 1]);
  for_each_keyed([&](Row row) { rows_[starts_[bucket_of_row[row] + 1]++] = row; });
}

std::span<const Row> EqualityIndex::rows_like(const Value& key) const {
  if (!key.present()) return {};
  const size_t bucket = bucket_of(key);
  return {rows_.data() + starts_[bucket], rows_.data() + starts_[bucket + 1]};
}

}  // namespace spectre
