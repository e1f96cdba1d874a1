// Reads a column as 64-bit keys whose order agrees with that of the values.
//
// Values with different keys compare as their keys do. Values with equal keys are equal, unless
// `is_exact` says no: for long texts, wide numbers, and the key that NULL shares.
#pragma once

#include <optional>

#include "columns/column.hpp"

namespace spectre {

class OrderKey {
 public:
  OrderKey(const Column& column, const Kernels& kernels, bool descending = false,
           bool nulls_first = false);

  // Returns the NULL lanes.
  Mask read(Row first, int count, int64_t* keys) const;

  // The keys of any number of rows, if the column holds them as they are. Or else null.
  const int64_t* in_place(Row first, int count) const {
    if (descending_ || column_->kind() != Kind::Int) return nullptr;
    return static_cast<const int64_t*>(column_->in_place(first, count));
  }

  void fetch_ahead(Row first) const { column_->fetch_ahead(first); }

  bool is_exact(int64_t key) const {
    if (always_exact_) return true;
    if (key == kLeast || key == kGreatest) return false;
    return column_->kind() != Kind::Text || is_whole_text(descending_ ? ~key : key);
  }
  bool is_always_exact() const { return always_exact_; }

  // The full comparison, for rows whose keys are equal and not exact.
  int compare_rows(Row left, Row right) const;

 private:
  static constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  static constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();

  static int64_t key_of(double value);
  Mask read_ascending(Row first, int count, int64_t* keys) const;

  const Column* column_;
  const Kernels* kernels_;
  bool descending_;
  bool nulls_first_;
  bool always_exact_;
  std::optional<DictionaryMap> dictionary_keys_;
};

}  // namespace spectre
