#include "match/equality_index.hpp"

#include "expr/evaluator.hpp"

namespace spectre {

// The rows that have a key, and their groups in the same order.
struct EqualityIndex::Numbered {
  Bitmap rows;
  Buffer<uint32_t> groups;
  int64_t count = 0;
};

EqualityIndex::Numbered EqualityIndex::number(Keys keys, int64_t rows, Team& team) {
  Numbered numbered{Bitmap(rows), Buffer<uint32_t>(keys.key ? rows : 0)};
  if (!keys.key) return numbered;
  Evaluator evaluator(*keys.key);
  evaluator.run_on_inputs();
  team.for_each_block({0, rows}, [&](Row first, int size) {
    const Mask wanted = keys.rows[word_of(first)] & first_lanes(size);
    if (wanted == 0) return;
    evaluator.run_on_rows(first, wanted);
    const Register& result = evaluator.result();
    const Mask keyed = numbered.rows[word_of(first)] = wanted & result.present();
    uint64_t codes[kLanes];
    int count = 0;
    for_each_lane(keyed, [&](int lane) { codes[count++] = code_of(result.load(lane)); });
    groups_.number(codes, count, &numbered.groups[numbered.count]);
    numbered.count += count;
  });
  return numbered;
}

// A counting sort. Each group's place moves up as it fills, until it is that of the next group.
EqualityIndex::EqualityIndex(Keys gate, Keys starts, Team& team) {
  const int64_t rows = gate.key->table().rows;
  const Numbered members = number(gate, rows, team), seekers = number(starts, rows, team);
  firsts_ = Buffer<uint32_t>(groups() + 1);
  uint32_t* places = firsts_.data() + 1;
  for (int64_t i = 0; i < members.count; ++i) ++places[members.groups[i]];
  uint32_t size = firsts_[0] = 1;
  for (uint32_t group = 0; group < groups(); ++group)
    size += std::exchange(places[group], size) + 1;

  entries_ = Buffer<Entry>(size);
  if (starts.key) after_ = Buffer<uint32_t>(rows);
  const uint32_t *member = members.groups.data(), *seeker = seekers.groups.data();
  team.for_each_block({0, rows}, [&](Row first, int) {
    const Mask joining = members.rows[word_of(first)], seeking = seekers.rows[word_of(first)];
    for (int i = std::popcount(joining); i-- > 0;)
      __builtin_prefetch(&entries_[places[member[i]]], 1);
    for_each_lane(joining | seeking, [&](int lane) {
      if (joining >> lane & 1) entries_[places[*member++]++] = static_cast<Entry>(first + lane);
      if (seeking >> lane & 1) after_[first + lane] = places[*seeker++];
    });
  });
  entries_[0] = kLastEntry;
  for (uint32_t group = 0; group < groups(); ++group) entries_[places[group]++] = kLastEntry;
}

}  // namespace spectre
