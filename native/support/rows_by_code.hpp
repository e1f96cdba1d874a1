// Lists of rows, each under a 64-bit code.
//
// There may be millions, most of them of one row, and reached at random. So they lie in the hash
// table itself, and finding one takes one cache miss.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "support/buffer.hpp"
#include "support/row_list.hpp"

namespace spectre {

class RowsByCode {
 public:
  enum class Verdict { Wanted, Unwanted, Stale };

  int64_t size() const { return size_; }
  int64_t bytes() const { return slots_.size() * sizeof(Slot) + size_ * sizeof(Row); }

  std::span<const Row> operator[](uint64_t code) const {
    return slots_.empty() ? std::span<const Row>() : slots_[place_of(code)].list.rows();
  }

  void append(uint64_t code, Row row) {
    RowList& list = find_or_add(code);
    list.insert(list.size(), row);
    ++size_;
  }

  // Keeps the list ascending, with no row twice.
  void insert(uint64_t code, Row row) {
    RowList& list = find_or_add(code);
    const bool is_last = list.size() == 0 || list.end()[-1] < row;
    const Row* place = is_last ? list.end() : std::lower_bound(list.begin(), list.end(), row);
    if (!is_last && *place == row) return;
    list.insert(place - list.begin(), row);
    ++size_;
  }

  template <class Test>
  void erase_if(uint64_t code, Test test) {
    if (size_ == 0) return;
    RowList& list = slots_[place_of(code)].list;
    erase(list, std::remove_if(list.begin(), list.end(), test), list.end());
  }

  // In an ascending list, the last row before `end` that is wanted. Stale ones go on the way.
  template <class Judge>
  std::optional<Row> find_last(uint64_t code, Row end, Judge judge) {
    if (size_ == 0) return std::nullopt;
    RowList& list = slots_[place_of(code)].list;
    std::optional<Row> found;
    Row *next = std::lower_bound(list.begin(), list.end(), end), *kept = next;
    while (!found && next != list.begin()) {
      const Verdict verdict = judge(*--next);
      if (verdict == Verdict::Wanted) found = *next;
      if (verdict != Verdict::Stale) *--kept = *next;
    }
    erase(list, next, kept);
    return found;
  }

  // Leaves each list ascending, with no row twice.
  template <class Test>
  void sweep(Test is_stale) {
    for (auto& [code, list] : slots_) {
      Row* end = std::remove_if(list.begin(), list.end(), is_stale);
      if (!std::is_sorted(list.begin(), end)) std::sort(list.begin(), end);
      erase(list, std::unique(list.begin(), end), list.end());
    }
    if (8 * static_cast<size_t>(size_) < slots_.size()) rebuild();
  }

  void clear() {
    if (used_ == 0) return;
    slots_.clear();
    size_ = used_ = 0;
  }

 private:
  // A slot stays taken when its list has become empty, until the table is rebuilt.
  struct Slot {
    uint64_t code = kFree;
    RowList list;
  };
  static constexpr uint64_t kFree = 0x6A09E667F3BCC908;

  // Its own slot, or the free one that it would take. The code kFree has the last slot to itself.
  size_t place_of(uint64_t code) const {
    const size_t places = slots_.size() - 1;
    if (code == kFree) return places;
    size_t place = ((code ^ code >> 32) * 0xD6E8FEB86659FD93 >> 32) * places >> 32;
    while (slots_[place].code != code && slots_[place].code != kFree) {
      place = place + 1 == places ? 0 : place + 1;
    }
    return place;
  }

  RowList& find_or_add(uint64_t code) {
    if (4 * (used_ + 2) > 3 * std::ssize(slots_)) rebuild();
    Slot& slot = slots_[place_of(code)];
    used_ += std::exchange(slot.code, code) == kFree;
    return slot.list;
  }

  void erase(RowList& list, Row* from, Row* to) {
    size_ -= to - from;
    list.erase(from, to);
  }

  void rebuild() {
    used_ = std::ranges::count_if(slots_, [](const Slot& slot) { return slot.list.size() > 0; });
    std::vector<Slot> fresh;
    fresh.reserve(5 * used_ / 2 + 8);
    advise_huge_pages(fresh.data(), fresh.capacity() * sizeof(Slot));
    fresh.resize(fresh.capacity());
    for (Slot& slot : std::exchange(slots_, std::move(fresh))) {
      if (slot.list.size() > 0) slots_[place_of(slot.code)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  int64_t used_ = 0;
  int64_t size_ = 0;
};

}  // namespace spectre
