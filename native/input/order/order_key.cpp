#include "input/order/order_key.hpp"

#include <algorithm>
#include <cmath>

namespace spectre {

int64_t OrderKey::key_of(double value) {
  if (std::isnan(value)) return kGreatest - 1;
  const int64_t bits = std::bit_cast<int64_t>(value + 0.0);  // The sum turns -0 into 0.
  return bits < 0 ? bits ^ kGreatest : bits;
}

OrderKey::OrderKey(const Column& column, const Kernels& kernels, bool descending, bool nulls_first)
    : column_(&column), kernels_(&kernels), descending_(descending), nulls_first_(nulls_first) {
  bool whole_texts = true;
  dictionary_keys_ = column.map_dictionaries([&](std::string_view text) {
    whole_texts &= is_whole_text(short_key(text));
    return short_key(text) ^ kLeast;
  });
  const bool lossless =
      column.kind() == Kind::Text ? dictionary_keys_ && whole_texts : column.kind() != Kind::Wide;
  always_exact_ = lossless && !column.may_have_nulls();
}

Mask OrderKey::read_ascending(Row first, int count, int64_t* keys) const {
  auto* unsigned_keys = reinterpret_cast<uint64_t*>(keys);
  if (dictionary_keys_) return column_->read_mapped(*dictionary_keys_, first, count, unsigned_keys);
  if (column_->kind() == Kind::Text) {
    const Mask nulls = column_->read_short_keys(first, count, unsigned_keys, *kernels_);
    for (int lane = 0; lane < count; ++lane) keys[lane] ^= kLeast;
    return nulls;
  }
  Scratch scratch;
  const Block block = column_->read(first, count, &scratch);
  if (column_->kind() == Kind::Int) {
    std::memcpy(keys, block.values, count * sizeof(int64_t));
    return block.nulls;
  }
  for_each_lane(first_lanes(count) & ~block.nulls, [&](int lane) {
    const Value value = value_in_lane(column_->kind(), block, lane);
    keys[lane] = value.kind == Kind::Float ? key_of(value.real)
                 : value.kind == Kind::Bool
                     ? value.boolean
                     : static_cast<int64_t>(std::clamp<Wide>(value.wide, kLeast, kGreatest));
  });
  return block.nulls;
}

Mask OrderKey::read(Row first, int count, int64_t* keys) const {
  const Mask nulls = read_ascending(first, count, keys);
  if (descending_) std::transform(keys, keys + count, keys, std::bit_not());
  for_each_lane(nulls, [&](int lane) { keys[lane] = nulls_first_ ? kLeast : kGreatest; });
  return nulls;
}

int OrderKey::compare_rows(Row left, Row right) const {
  const Value a = column_->at(left), b = column_->at(right);
  if (a.null() || b.null()) return nulls_first_ ? b.null() - a.null() : a.null() - b.null();
  return descending_ ? compare(b, a) : compare(a, b);
}

}  // namespace spectre
