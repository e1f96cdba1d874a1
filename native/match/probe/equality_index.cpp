#include "match/probe/equality_index.hpp"

#include "expr/evaluator.hpp"

namespace spectre {

// The rows that have a key, and their groups in the same order.
struct EqualityIndex::Numbered {
  Bitmap rows;
  Buffer<uint32_t> groups;
  int64_t count = 0;
};

// Gives the wanted rows of a block that have a key, and their codes in the same order.
Mask EqualityIndex::codes_of(Evaluator& evaluator, Row first, Mask wanted, uint64_t* codes) {
  if (wanted == 0) return 0;
  evaluator.run_on_rows(first, wanted);
  const Register& result = evaluator.result();
  const Mask keyed = wanted & result.present();
  if (result.kind == Kind::Int) {
    for_each_lane(keyed, [&, keys = result.as<int64_t>()](int lane) { *codes++ = keys[lane]; });
  } else {
    for_each_lane(keyed, [&](int lane) { *codes++ = code_of(result.load(lane)); });
  }
  return keyed;
}

EqualityIndex::Numbered EqualityIndex::number(Keys keys, int64_t rows, Team& team) {
  Numbered numbered{Bitmap(rows), Buffer<uint32_t>(rows)};
  Evaluator evaluator(*keys.key);
  evaluator.run_on_inputs();
  team.for_each_block({0, rows}, [&](Row first, int size) {
    uint64_t codes[kLanes];
    const Mask wanted = keys.rows[word_of(first)] & first_lanes(size);
    const Mask keyed = numbered.rows[word_of(first)] = codes_of(evaluator, first, wanted, codes);
    has_every_row_ &= keyed == wanted;
    groups_.number(codes, std::popcount(keyed), &numbered.groups[numbered.count]);
    numbered.count += std::popcount(keyed);
  });
  return numbered;
}

// Gives the rows whose keys have a group, and leaves that in `after_`.
Bitmap EqualityIndex::look_up(Keys keys, int64_t rows, Team& team) {
  Bitmap found(rows);
  if (!keys.key) return found;
  after_ = Buffer<uint32_t>(rows);
  team.for_each_slice(rows, [&](Extent slice, int) {
    Evaluator evaluator(*keys.key);
    evaluator.run_on_inputs();
    team.for_each_block(slice, [&](Row first, int size) {
      uint64_t codes[kLanes];
      uint32_t groups[kLanes];
      const Mask wanted = keys.rows[word_of(first)] & first_lanes(size);
      Mask keyed = codes_of(evaluator, first, wanted, codes);
      groups_.find(codes, std::popcount(keyed), groups);
      for_each_lane(keyed, [&, group = groups + 0](int lane) mutable {
        if (*group == kNoGroup) keyed &= ~bit_of(lane);
        if (*group != kNoGroup) after_[first + lane] = *group;
        ++group;
      });
      found[word_of(first)] = keyed;
    });
  });
  return found;
}

// A counting sort. Each group's place moves up as it fills, until it is that of the next group.
EqualityIndex::EqualityIndex(Keys gate, Keys starts, Team& team) {
  const int64_t rows = gate.key->table().rows;
  const Numbered members = number(gate, rows, team);
  const Bitmap seekers = look_up(starts, rows, team);
  firsts_ = Buffer<uint32_t>(groups() + 1);
  uint32_t* places = firsts_.data() + 1;
  for (int64_t i = 0; i < members.count; ++i) ++places[members.groups[i]];
  uint32_t size = firsts_[0] = 1;
  for (uint32_t group = 0; group < groups(); ++group)
    size += std::exchange(places[group], size) + 1;

  entries_ = Buffer<Entry>(size);
  const uint32_t* member = members.groups.data();
  team.for_each_block({0, rows}, [&](Row first, int) {
    const Mask joining = members.rows[word_of(first)], seeking = seekers[word_of(first)];
    for (int i = std::popcount(joining); i-- > 0;)
      __builtin_prefetch(&entries_[places[member[i]]], 1);
    // Without a branch, which could not be predicted: a row that does not join writes to entry 0.
    for_each_lane(joining | seeking, [&](int lane) {
      const uint32_t joins = joining >> lane & 1, seeks = seeking >> lane & 1;
      uint32_t& place = places[*member & -joins];
      entries_[place & -joins] = static_cast<Entry>(first + lane);
      place += joins;
      member += joins;
      if (after_) after_[first + lane] = places[after_[first + lane]] & -seeks;
    });
  });
  entries_[0] = kLastEntry;
  for (uint32_t group = 0; group < groups(); ++group) entries_[places[group]++] = kLastEntry;
}

}  // namespace spectre
