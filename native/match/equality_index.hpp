// The rows of a gate by the hash of a key, so that `B.key = A.key` scans no window.
#pragma once

#include <span>

#include "expr/program.hpp"
#include "threads/team.hpp"

namespace spectre {

class EqualityIndex {
 public:
  // `key` has the Block shape, and cannot fail.
  EqualityIndex(const Program& key, const Mask* gate, Team& team);

  // In ascending order. They include every row with this key, and may include others.
  std::span<const Row> rows_like(const Value& key) const;

 private:
  size_t bucket_of(const Value& key) const { return Hasher()(hash(key)) & (buckets_ - 1); }

  size_t buckets_;
  Buffer<int64_t> starts_;
  Buffer<Row> rows_;
};

}  // namespace spectre
