#include "input/index/column_index.hpp"

#include <numeric>
#include <utility>

namespace spectre {
namespace {

// The start of a substring selects well enough, and keeps the automaton small.
std::string_view indexed_part(std::string_view text, Requirement::Form form) {
  constexpr size_t kLongestSubstring = 32;
  return form == Requirement::Form::Substrings ? text.substr(0, kLongestSubstring) : text;
}

}  // namespace

ColumnIndex::ColumnIndex(std::span<const Requirement* const> requirements)
    : form_(requirements[0]->form), column_(requirements[0]->column) {
  for (const Requirement* requirement : requirements) {
    for (const std::string_view text : requirement->texts) texts_.intern(indexed_part(text, form_));
    for (const KeyRange range : requirement->ranges) {
      bounds_.push_back(range.least);
      if (range.greatest != KeyRange().greatest) bounds_.push_back(range.greatest + 1);
    }
  }
  std::ranges::sort(bounds_);
  bounds_.erase(std::unique(bounds_.begin(), bounds_.end()), bounds_.end());
  texts_.spread_over(std::bit_ceil(size_t{texts_.size()} * 8 + 16));
  if (form_ == Requirement::Form::Substrings) finder_.emplace(texts_.keys());
  const auto is_short = [](std::string_view text) { return is_whole_text(short_key(text)); };
  if (form_ == Requirement::Form::Texts && std::ranges::all_of(texts_.keys(), is_short)) {
    short_keys_.emplace().spread_over(std::bit_ceil(size_t{texts_.size()} * 16 + 16));
    for (const std::string_view text : texts_.keys()) short_keys_->intern(short_key(text));
  }

  std::vector<int> openings(kFirstSlot + texts_.size() + bounds_.size() + 1);
  for (const Requirement* requirement : requirements) {
    for (const Extent slots : slots_of(*requirement)) {
      ++openings[slots.begin];
      --openings[slots.end];
    }
  }
  std::partial_sum(openings.begin(), openings.end(), openings.begin());
  for (size_t slot = 0; slot + 1 < openings.size(); ++slot)
    is_wanted_.push_back(slot == kNullSlot || openings[slot] > 0);
}

// A binary search without a branch, since no row tells anything of the next.
uint32_t ColumnIndex::slot_of(int64_t key) const {
  size_t first = 0, size = bounds_.size();
  for (; size > 1; size -= size / 2) first += size / 2 * (bounds_[first + size / 2] <= key);
  return static_cast<uint32_t>(kFirstSlot - 1 + first + (size > 0 && bounds_[first] <= key));
}

std::vector<Extent> ColumnIndex::slots_of(const Requirement& requirement) const {
  std::vector<Extent> own, runs;
  for (const std::string_view text : requirement.texts) {
    const uint32_t slot = slot_of(indexed_part(text, form_));
    own.push_back({slot, slot + 1});
  }
  for (const KeyRange range : requirement.ranges)
    own.push_back({slot_of(range.least), slot_of(range.greatest) + 1});
  std::ranges::sort(own, {}, &Extent::begin);
  for (const Extent slots : own) {
    if (runs.empty() || runs.back().end < slots.begin) runs.push_back(slots);
    runs.back().end = slots.end;
  }
  return runs;
}

// `add(slot, lane)`.
template <class Add>
void ColumnIndex::read(const Column& values, const DictionaryMap* map, Row first, int count,
                       Add add) const {
  uint64_t codes[kLanes];
  Scratch scratch;
  const Block block = map           ? Block{.nulls = values.read_mapped(*map, first, count, codes)}
                      : short_keys_ ? Block{.nulls = values.read_short_keys(first, count, codes)}
                                    : values.read(first, count, &scratch);
  const auto* texts = static_cast<const std::string_view*>(block.values);
  const auto* integers = static_cast<const int64_t*>(block.values);
  const auto add_each = [&](auto slot_in) {
    for (int lane = 0; lane < count; ++lane)
      add(block.nulls >> lane & 1 ? kNullSlot : static_cast<uint32_t>(slot_in(lane)), lane);
  };
  if (map) return add_each([&](int lane) { return codes[lane]; });
  if (short_keys_)
    return add_each([&](int lane) { return short_keys_->find(codes[lane]) + kFirstSlot; });
  if (values.kind() == Kind::Int)
    return add_each([&](int lane) { return slot_of(integers[lane]); });
  if (values.kind() != Kind::Text) {
    return add_each(
        [&](int lane) { return slot_of(index_key(value_in_lane(values.kind(), block, lane))); });
  }
  if (!finder_) return add_each([&](int lane) { return slot_of(texts[lane]); });
  std::vector<uint32_t> found;
  for (int lane = 0; lane < count; ++lane) {
    found.assign(block.nulls >> lane & 1, kNullSlot);
    if (found.empty()) {
      finder_->find(texts[lane], [&](int number) { found.push_back(number + kFirstSlot); });
    }
    std::ranges::sort(found);
    std::for_each(found.begin(), std::unique(found.begin(), found.end()),
                  [&](uint32_t slot) { add(slot, lane); });
  }
}

SlottedRows ColumnIndex::sort_rows(const Column& values, Team& team) const {
  std::optional<DictionaryMap> map;
  if (form_ == Requirement::Form::Texts)
    map = values.map_dictionaries([&](std::string_view text) { return slot_of(text); });
  const std::vector<Extent> shares = team.shares_of(values.size());
  std::vector<std::vector<Entry>> entries(shares.size());
  std::vector<std::vector<size_t>> next(shares.size());
  team.for_each(shares.size(), [&](size_t share, int) {
    std::vector<Entry> own;
    own.reserve(shares[share].size());
    advise_huge_pages(own.data(), own.capacity() * sizeof(Entry));
    std::vector<size_t> counts(slots());
    team.for_each_block(shares[share], [&](Row first, int count) {
      read(values, map ? &*map : nullptr, first, count, [&](uint32_t slot, int lane) {
        if (!is_wanted_[slot]) return;
        own.push_back({slot, static_cast<RowIndex>(first + lane)});
        ++counts[slot];
      });
    });
    entries[share] = std::move(own);
    next[share] = std::move(counts);
  });

  SlottedRows sorted;
  size_t place = 0;
  for (size_t slot = 0; slot < slots(); ++slot) {
    sorted.firsts.push_back(place);
    for (std::vector<size_t>& counts : next) place += std::exchange(counts[slot], place);
  }
  sorted.firsts.push_back(place);
  sorted.rows = Buffer<RowIndex>(place);
  team.for_each(shares.size(), [&](size_t share, int) {
    for (const Entry entry : entries[share]) sorted.rows[next[share][entry.slot]++] = entry.row;
  });
  return sorted;
}

}  // namespace spectre
