// Lists of rows, each under a 64-bit code.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "support/bits.hpp"

namespace spectre {

class RowsByCode {
 public:
  enum class Verdict { Wanted, Unwanted, Stale };

  int64_t size() const { return size_; }
  int64_t bytes() const { return std::ssize(lists_) * kBytesPerList + size_ * kBytesPerRow; }

  std::span<const Row> operator[](uint64_t code) const {
    const auto list = lists_.find(code);
    return list == lists_.end() ? std::span<const Row>() : list->second;
  }

  void append(uint64_t code, Row row) {
    lists_[code].push_back(row);
    ++size_;
  }

  // Keeps the list ascending, with no row twice.
  void insert(uint64_t code, Row row) {
    std::vector<Row>& list = lists_[code];
    const bool is_last = list.empty() || list.back() < row;
    const auto place = is_last ? list.end() : std::ranges::lower_bound(list, row);
    if (!is_last && *place == row) return;
    list.insert(place, row);
    ++size_;
  }

  template <class Test>
  void erase_if(uint64_t code, Test test) {
    const auto list = lists_.find(code);
    if (list == lists_.end()) return;
    size_ -= static_cast<int64_t>(std::erase_if(list->second, test));
    if (list->second.empty()) lists_.erase(list);
  }

  // In an ascending list, the last row before `end` that is wanted. Stale ones go on the way.
  template <class Judge>
  std::optional<Row> find_last(uint64_t code, Row end, Judge judge) {
    const auto entry = lists_.find(code);
    if (entry == lists_.end()) return std::nullopt;
    std::vector<Row>& list = entry->second;
    std::optional<Row> found;
    auto next = std::ranges::lower_bound(list, end), kept = next;
    while (!found && next != list.begin()) {
      const Verdict verdict = judge(*--next);
      if (verdict == Verdict::Wanted) found = *next;
      if (verdict != Verdict::Stale) *--kept = *next;
    }
    size_ -= kept - next;
    list.erase(next, kept);
    return found;
  }

  // Leaves each list ascending, with no row twice.
  template <class Test>
  void sweep(Test is_stale) {
    size_ = 0;
    for (auto entry = lists_.begin(); entry != lists_.end();) {
      std::vector<Row>& list = entry->second;
      std::erase_if(list, is_stale);
      if (!std::ranges::is_sorted(list)) std::ranges::sort(list);
      list.erase(std::unique(list.begin(), list.end()), list.end());
      if (list.capacity() > 4 * list.size()) list.shrink_to_fit();
      size_ += std::ssize(list);
      entry = list.empty() ? lists_.erase(entry) : std::next(entry);
    }
  }

  void clear() {
    if (!lists_.empty()) lists_ = decltype(lists_)();
    size_ = 0;
  }

 private:
  static constexpr int64_t kBytesPerList = 80, kBytesPerRow = 12;  // With the allocator's own.

  std::unordered_map<uint64_t, std::vector<Row>> lists_;
  int64_t size_ = 0;
};

}  // namespace spectre
