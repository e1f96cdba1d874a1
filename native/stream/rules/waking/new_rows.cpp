#include "stream/rules/waking/new_rows.hpp"

#include <numeric>

namespace spectre {

void NewRows::read(std::span<Key* const> keys, const TouchedKeys& touched, const Triggers& triggers,
                   const Store& store, Interrupt& interrupt) {
  if (std::exchange(serial_, triggers.serial) != triggers.serial) {
    sieves_ = std::vector<std::unique_ptr<Sieve>>(triggers.index().filters().size());
    passing_.assign(sieves_.size(), {});
    passed_filters_.clear();
  }
  for (const FilterId filter : passed_filters_) passing_[filter] = {};
  passed_filters_.clear();
  words_.clear();
  lookups_ = has_doubts_ = false;
  line_up(keys, touched);
  if (!rows_.empty()) {
    show(store, triggers.columns(), keys.size() == 1);
    sieve(triggers, interrupt);
    leave_marks(triggers, store);
  }
  int64_t waiting = 0;
  for (const Key* key : keys) {
    if (key->tracks) waiting += key->tracks->sleepers.size() + std::ssize(key->tracks->busy());
  }
  lists_awaited_ = lookups_ < waiting;
  list_hits(triggers);
}

void NewRows::line_up(std::span<Key* const> keys, const TouchedKeys& touched) {
  rows_.clear();
  key_of_.clear();
  row_ends_.assign(1, 0);
  for (const Key* key : keys) {
    for (Row row = touched.rows_before(*key); row < key->progress.rows; ++row) {
      rows_.push_back(key->placed(row));
    }
    key_of_.resize(rows_.size(), static_cast<uint32_t>(row_ends_.size() - 1));
    row_ends_.push_back(std::ssize(rows_));
  }
}

void NewRows::show(const Store& store, std::span<const int> columns, bool are_adjacent) {
  const Row size = table_.rows = std::ssize(rows_);
  std::vector<Kind> kinds;
  for (size_t column = 0; table_.columns.size() < store.width(); ++column) {
    table_.columns.emplace_back(store[column].kind());
  }
  if (!are_adjacent && (!copy_ || copy_->capacity() < size)) {
    for (const Column& column : table_.columns) kinds.push_back(column.kind());
    copy_.emplace(kinds, 2 * size);
  }
  for (const int column : columns) {
    if (are_adjacent) {
      store[column].show({rows_[0], rows_[0] + size}, table_.columns[column]);
    } else {
      (*copy_)[column].gather(0, store[column], rows_);
      (*copy_)[column].show({0, size}, table_.columns[column]);
    }
  }
}

void NewRows::sieve(const Triggers& triggers, Interrupt& interrupt) {
  Team team(1, interrupt);
  const Candidates candidates(triggers.index(), table_, team);
  const std::vector<IndexedFilter>& filters = triggers.index().filters();
  for (const std::vector<FilterId>& family : triggers.families()) {
    if (candidates.count(filters[family[0]]) == 0) continue;
    for (const FilterId filter : family) {
      std::unique_ptr<Sieve>& own = sieves_[filter];
      if (!own) own = std::make_unique<Sieve>(filters[filter], triggers.kernels);
      passed_.holds.clear();
      passed_.in_doubt.clear();
      own->sift(candidates, passed_, interrupt);
      if (passed_.size() == 0) continue;
      passed_filters_.push_back(filter);
      passed_.holds.insert(passed_.holds.end(), passed_.in_doubt.begin(), passed_.in_doubt.end());
      const auto begin = static_cast<uint32_t>(words_.size());
      add_words(passed_.holds);
      passing_[filter] = {begin, static_cast<uint32_t>(words_.size()), !passed_.in_doubt.empty()};
      has_doubts_ |= passing_[filter].has_doubt;
      lookups_ += std::min(std::ssize(passed_.holds), std::ssize(row_ends_)) *
                  std::ssize(triggers.of(filter).awaiting);
    }
  }
}

void NewRows::add_words(std::span<const RowIndex> rows) {
  if (std::ranges::is_sorted(rows)) {
    for (Word last = -1; const RowIndex row : rows) {
      if (std::exchange(last, word_of(row)) != word_of(row)) words_.push_back({last, 0});
      words_.back().bits |= bit_of(row);
    }
    return;
  }
  scratch_.assign(words_for(table_.rows), 0);
  for (const RowIndex row : rows) scratch_[word_of(row)] |= bit_of(row);
  for (Word word = 0; word < std::ssize(scratch_); ++word) {
    if (scratch_[word] != 0) words_.push_back({word, scratch_[word]});
  }
}

void NewRows::leave_marks(const Triggers& triggers, const Store& store) {
  scratch_.assign(rows_.size(), kAll);
  for (const FilterId filter : passed_filters_) {
    const Mask mark = triggers.of(filter).mark;
    for (const auto [word, bits] : words_of(filter)) {
      for_each_lane(bits, [&, at = first_row(word)](int lane) { scratch_[at + lane] &= ~mark; });
    }
  }
  for (size_t row = 0; row < rows_.size(); ++row) *store.marks_lacking(rows_[row]) = scratch_[row];
}

// A counting sort by key.
void NewRows::list_hits(const Triggers& triggers) {
  unsorted_.clear();
  hit_ends_.assign(row_ends_.size() + 1, 0);
  for (const FilterId filter : passed_filters_) {
    const Triggers::Concern& concern = triggers.of(filter);
    if (concern.opened.empty() && (!lists_awaited_ || concern.awaiting.empty())) continue;
    Row key_end = 0;
    for (auto [word, bits] : words_of(filter)) {
      while (bits != 0) {
        if (const auto row = static_cast<RowIndex>(lowest_row(word, bits)); row >= key_end) {
          unsorted_.push_back({filter, key_of_[row], row, row});
          ++hit_ends_[key_of_[row] + 2];
          key_end = row_ends_[key_of_[row] + 1];
        }
        const Mask own = bits & first_lanes(key_end - first_row(word));
        unsorted_.back().last = static_cast<RowIndex>(highest_row(word, own));
        bits ^= own;
      }
    }
  }
  std::partial_sum(hit_ends_.begin(), hit_ends_.end(), hit_ends_.begin());
  hits_.resize(unsorted_.size());
  for (const Hit& hit : unsorted_) hits_[hit_ends_[hit.key + 1]++] = hit;
}

Row NewRows::find(FilterId filter, Extent rows) const {
  const std::span<const RowMask> words = words_of(filter);
  auto next = std::ranges::lower_bound(words, word_of(rows.begin), {}, &RowMask::word);
  for (; next != words.end() && first_row(next->word) < rows.end; ++next) {
    if (const Mask bits = next->bits & lanes_within(next->word, rows.begin, rows.end)) {
      return lowest_row(next->word, bits);
    }
  }
  return rows.end;
}

}  // namespace spectre
