// The rows of a gate by key, so that `B.key = A.key` scans no window.
#pragma once

#include <span>

#include "expr/program.hpp"
#include "order/key_numbers.hpp"
#include "threads/team.hpp"

namespace spectre {

class EqualityIndex {
 public:
  static constexpr uint32_t kNoGroup = KeyNumbers<uint64_t>::kAbsent;

  // `key` has the Block shape, and cannot fail.
  EqualityIndex(const Program& key, const Mask* gate, Team& team);

  uint32_t groups() const { return groups_.size(); }
  // It has every row with this key. Unless the key is an integer, it may have others.
  uint32_t group_of(const Value& key) const {
    return key.present() ? groups_.find(code_of(key)) : kNoGroup;
  }
  // In ascending order.
  std::span<const Row> rows_of(uint32_t group) const {
    return {rows_.data() + starts_[group], rows_.data() + starts_[group + 1]};
  }

 private:
  static uint64_t code_of(const Value& key) {
    return key.kind == Kind::Int ? key.integer : hash(key);
  }

  KeyNumbers<uint64_t> groups_;
  Buffer<int64_t> starts_;
  Buffer<Row> rows_;
};

}  // namespace spectre
