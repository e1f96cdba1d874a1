// The constant sets behind IN lists and comparisons with text literals.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "columns/column.hpp"
#include "columns/text_key.hpp"
#include "expr/perfect_table.hpp"
#include "support/interner.hpp"

namespace spectre {

class IntegerSet {
 public:
  explicit IntegerSet(const std::vector<int64_t>& members) {
    members_.spread_over(std::bit_ceil(std::max<size_t>(members.size() * 8, 1024)));
    for (const int64_t member : members) members_.intern(member);
  }

  bool contains(int64_t value) const { return members_.find(value) != members_.kAbsent; }

 private:
  Interner<uint64_t> members_;
};

// Finds a text among distinct constants, which must outlive the index.
class TextIndex {
 public:
  // `column`, if given, is the one that `find_rows` will read. For scans, it is sparser.
  TextIndex(const std::vector<std::string>& texts, const Column* column, bool is_for_scans)
      : column_(column) {
    const size_t slots =
        std::bit_ceil(std::max<size_t>(texts.size() * 16, is_for_scans ? 4096 : 16));
    texts_.spread_over(slots);
    for (const std::string& text : texts) texts_.intern(text);
    if (column) entries_ = column->map_dictionaries([&](auto text) { return find(text); });
    if (!column || entries_ || texts.empty()) return;
    const size_t longest = std::ranges::max(texts, {}, &std::string::size).size();
    if (longest < 8) {
      short_keys_ = PerfectTable<uint64_t>::of(texts, short_key);
    } else if (longest <= MediumKey::kLongest) {
      medium_keys_ = PerfectTable<MediumKey>::of(texts, [](auto& text) { return MediumKey(text); });
    }
  }

  // The index of `text`, or -1.
  int64_t find(std::string_view text) const { return static_cast<int32_t>(texts_.find(text)); }

  // For the 64 rows from `first` on. Returns the NULL lanes.
  Mask find_rows(Row first, Mask active, int64_t* out, const Kernels& kernels) const {
    auto* keys = reinterpret_cast<uint64_t*>(out);
    if (entries_) return column_->read_mapped(*entries_, first, kLanes, keys);
    if (short_keys_ && active != 0) {  // A live key may have just a row or two among them.
      const int begin = std::countr_zero(active), end = std::bit_width(active);
      const Mask nulls =
          column_->read_short_keys(first + begin, end - begin, keys + begin, kernels);
      const auto table = short_keys_->view();
#pragma GCC unroll 4
      for (int i = begin; i < end; ++i) out[i] = table.find(keys[i]);
      return nulls << begin;
    }
    Scratch scratch;
    const Block block = column_->read(first, kLanes, &scratch);
    const auto* texts = static_cast<const std::string_view*>(block.values);
    for_each_lane(active & ~block.nulls, [&](int lane) {
      out[lane] =
          medium_keys_ ? medium_keys_->view().find(MediumKey(texts[lane])) : find(texts[lane]);
    });
    return block.nulls;
  }

 private:
  using MediumKey = TextKey<3>;

  const Column* column_;
  Interner<std::string_view> texts_;
  std::optional<PerfectTable<uint64_t>> short_keys_;
  std::optional<PerfectTable<MediumKey>> medium_keys_;
  std::optional<DictionaryMap> entries_;
};

}  // namespace spectre
