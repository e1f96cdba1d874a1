// A list of rows that needs no memory of its own for the first.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "support/bits.hpp"

namespace spectre {

class RowList {
 public:
  Row* begin() { return more_ ? more_.get() : &only_; }
  Row* end() { return begin() + size_; }
  std::span<const Row> rows() const { return {more_ ? more_.get() : &only_, size_}; }
  int64_t size() const { return size_; }

  void insert(size_t place, Row row) {
    if (size_ == capacity_) reallocate(std::max(4u, 2 * capacity_));
    std::copy_backward(begin() + place, end(), end() + 1);
    begin()[place] = row;
    ++size_;
  }

  void erase(Row* from, Row* to) {
    std::copy(to, end(), from);
    size_ -= static_cast<uint32_t>(to - from);
    if (more_ && 8 * size_t{size_} <= capacity_) reallocate(std::max(1u, size_));
  }

 private:
  void reallocate(uint32_t capacity) {
    auto fresh = capacity > 1 ? std::make_unique<Row[]>(capacity) : nullptr;
    std::copy(begin(), end(), fresh ? fresh.get() : &only_);
    more_ = std::move(fresh);
    capacity_ = capacity;
  }

  uint32_t size_ = 0, capacity_ = 1;
  Row only_ = 0;
  std::unique_ptr<Row[]> more_;
};

}  // namespace spectre
