// The new rows of some keys, side by side, and which of the rules' filters they pass.
#pragma once

#include "input/index/sieve.hpp"
#include "stream/keys/touched_keys.hpp"
#include "stream/rules/waking/triggers.hpp"

namespace spectre {

class NewRows {
 public:
  // The first and the last row of one key that pass a filter.
  struct Hit {
    FilterId filter;
    uint32_t key;
    RowIndex first, last;
  };
  struct Share {
    Extent rows;
    std::span<const Hit> hits;
  };

  // Leaves the filters' marks on the rows in the store.
  void read(std::span<Key* const> keys, const TouchedKeys& touched, const Triggers& triggers,
            const Store& store, Interrupt& interrupt);

  Share of(size_t key) const {
    return {{row_ends_[key], row_ends_[key + 1]},
            std::span(hits_).subspan(hit_ends_[key], hit_ends_[key + 1] - hit_ends_[key])};
  }
  // If not, the hits are only those of filters that open windows.
  bool lists_awaited() const { return lists_awaited_; }

  // The first of these rows that passes, or else their end.
  Row find(FilterId filter, Extent rows) const;
  bool has_doubts() const { return has_doubts_; }
  bool is_in_doubt(FilterId filter) const { return passing_[filter].has_doubt; }

 private:
  struct Passing {
    uint32_t begin = 0, end = 0;  // In `words_`.
    bool has_doubt = false;
  };

  void line_up(std::span<Key* const> keys, const TouchedKeys& touched);
  void show(const Store& store, std::span<const int> columns, bool are_adjacent);
  void sieve(const Triggers& triggers, Interrupt& interrupt);
  void add_words(std::span<const RowIndex> rows);
  void leave_marks(const Triggers& triggers, const Store& store);
  void list_hits(const Triggers& triggers);
  std::span<const RowMask> words_of(FilterId filter) const {
    return {words_.data() + passing_[filter].begin, words_.data() + passing_[filter].end};
  }

  uint64_t serial_ = 0;  // Of the triggers that the sieves belong to.
  std::vector<std::unique_ptr<Sieve>> sieves_;

  std::vector<Row> rows_, row_ends_;  // In the keys' store.
  std::vector<uint32_t> key_of_;
  std::optional<Store> copy_;
  Table table_;

  PassedRows passed_;
  std::vector<Mask> scratch_;
  std::vector<RowMask> words_;
  std::vector<Passing> passing_;  // By filter.
  std::vector<FilterId> passed_filters_;
  int64_t lookups_ = 0;  // What listing the hits of awaited filters would lead to.
  bool has_doubts_ = false, lists_awaited_ = false;
  std::vector<Hit> unsorted_, hits_;
  std::vector<size_t> hit_ends_;
};

}  // namespace spectre
