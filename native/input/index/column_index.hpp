// The values of one column, sorted into *slots* such that each requirement is a set of slots.
//
// A slot is a text, a substring, or the numbers between two neighbouring bounds. So a row costs one
// lookup however many rules there are, and a range is a run of slots.
#pragma once

#include "columns/column.hpp"
#include "input/index/requirement.hpp"
#include "input/index/substring_finder.hpp"
#include "support/buffer.hpp"
#include "support/interner.hpp"
#include "threads/team.hpp"

namespace spectre {

// The rows of a column that some requirement wants, by slot and then ascending.
struct SlottedRows {
  std::vector<size_t> firsts;  // Of each slot, and then the end.
  Buffer<RowIndex> rows;

  std::span<const RowIndex> in(Extent slots) const {
    return {rows.data() + firsts[slots.begin], rows.data() + firsts[slots.end]};
  }
};

class ColumnIndex {
 public:
  static constexpr uint32_t kNullSlot = 0;

  // They have one form and one column.
  explicit ColumnIndex(std::span<const Requirement* const> requirements);

  int column() const { return column_; }
  size_t slots() const { return is_wanted_.size(); }
  // For one of those that it was made for. With substrings, a row may be in several of the slots.
  std::vector<Extent> slots_of(const Requirement& requirement) const;
  SlottedRows sort_rows(const Column& values, Team& team) const;

 private:
  struct Entry {
    uint32_t slot;
    RowIndex row;
  };

  uint32_t slot_of(std::string_view text) const { return texts_.find(text) + kFirstSlot; }
  uint32_t slot_of(int64_t key) const;
  template <class Add>
  void read(const Column& values, const DictionaryMap* map, Row first, int count, Add add) const;

  // The one before it is for the values that no requirement names.
  static constexpr uint32_t kFirstSlot = 2;

  Requirement::Form form_;
  int column_;
  Interner<std::string_view> texts_;
  std::optional<Interner<uint64_t>> short_keys_;  // Of the texts, if all are that short.
  std::optional<SubstringFinder> finder_;
  std::vector<int64_t> bounds_;  // The least key of each slot from the first on.
  std::vector<uint8_t> is_wanted_;
};

}  // namespace spectre
