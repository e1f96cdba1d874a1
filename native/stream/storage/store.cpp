#include "stream/storage/store.hpp"

namespace spectre {
namespace {

template <class Visit>
void for_each_block(int64_t rows, Visit visit) {
  for (int64_t at = 0; at < rows; at += kLanes) {
    visit(at, static_cast<int>(std::min<int64_t>(kLanes, rows - at)));
  }
}

template <size_t kBytes>
void gather_values(char* to, const char* from, std::span<const Row> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(to + i * kBytes, from + rows[i] * kBytes, kBytes);
  }
}

}  // namespace

void write_bits(const Bitmap& bitmap, Row first, int count, Mask bits) {
  const int skew = first & 63;
  const Mask lanes = first_lanes(count);
  bits &= lanes;
  Mask* word = &bitmap[word_of(first)];
  word[0] = (word[0] & ~(lanes << skew)) | bits << skew;
  if (skew + count <= kLanes) return;
  word[1] = (word[1] & ~(lanes >> (kLanes - skew))) | bits >> (kLanes - skew);
}

Cells::Cells(Kind kind, int64_t capacity) : kind_(kind), capacity_(capacity) {
  if (kind == Kind::Bool) {
    truths_ = Bitmap(capacity);
  } else {
    values_ = Buffer<char>(capacity * width_of(kind));
  }
}

void Cells::set(Row row, const Value& value) {
  set_nulls(row, 1, value.null());
  if (kind_ == Kind::Bool) return set_truths(row, 1, value.present() && value.boolean);
  const Value stored = kind_ == Kind::Text && value.null() ? Value(std::string_view()) : value;
  std::memcpy(address(row), &stored.wide, width_of(kind_));
}

void Cells::set_nulls(Row first, int count, Mask nulls) {
  if (!present_) {
    if (nulls == 0) return;
    present_ = Bitmap(capacity_);
    std::fill_n(&present_[0], words_for(capacity_), kAll);
  }
  write_bits(present_, first, count, ~nulls);
}

void Cells::copy(Row to, const Cells& source, Extent rows) {
  if (kind_ != Kind::Bool) {
    std::memmove(address(to), source.address(rows.begin), rows.size() * width_of(kind_));
    if (!present_ && !source.present_) return;
  }
  const Chunk from = source.chunk();
  for_each_block(rows.size(), [&](int64_t at, int count) {
    if (kind_ == Kind::Bool) set_truths(to + at, count, from.bits(rows.begin + at, count));
    set_nulls(to + at, count, from.nulls(rows.begin + at, count));
  });
}

void Cells::gather(Row to, const Cells& source, std::span<const Row> rows) {
  if (kind_ != Kind::Bool) {
    const auto gather = width_of(kind_) == 8 ? gather_values<8> : gather_values<16>;
    gather(address(to), source.address(0), rows);
    if (!present_ && !source.present_) return;
  }
  for_each_block(std::ssize(rows), [&](int64_t at, int count) {
    Mask truths = 0, nulls = 0;
    for (int lane = 0; lane < count; ++lane) {
      if (kind_ == Kind::Bool) truths |= Mask{source.truths_.test(rows[at + lane])} << lane;
      nulls |= Mask{source.is_null(rows[at + lane])} << lane;
    }
    if (kind_ == Kind::Bool) set_truths(to + at, count, truths);
    set_nulls(to + at, count, nulls);
  });
}

Chunk Cells::chunk() const {
  constexpr Layout kLayouts[] = {Layout::Bits, Layout::Int64, Layout::Float64, Layout::Int128,
                                 Layout::Pointers};
  return {.layout = kLayouts[static_cast<int>(kind_)],
          .size = capacity_,
          .validity = reinterpret_cast<const uint8_t*>(present_.data()),
          .values = truths_ ? static_cast<const void*>(truths_.data()) : values_.data()};
}

Column Cells::view() const {
  Column column(kind_);
  column.append(chunk(), nullptr);
  return column;
}

void Cells::show(Extent rows, Column& column) const {
  Chunk part = chunk();
  part.offset = rows.begin;
  part.size = rows.size();
  column.clear();
  column.append(part, nullptr);
}

Store::Store(std::span<const Kind> kinds, int64_t capacity) : capacity_(capacity) {
  for (const Kind kind : kinds) columns_.emplace_back(kind, capacity);
}

void Store::copy(Row to, const Store& source, Extent rows) {
  for (size_t i = 0; i < width(); ++i) columns_[i].copy(to, source[i], rows);
}

void Store::gather(Row to, const Store& source, std::span<const Row> rows) {
  for (size_t i = 0; i < width(); ++i) columns_[i].gather(to, source[i], rows);
}

void Store::move_texts(Extent rows, TextPool& pool) {
  for (const Cells& cells : columns_) {
    if (cells.kind() != Kind::Text) continue;
    pool.adopt({cells.as<std::string_view>() + rows.begin, static_cast<size_t>(rows.size())});
  }
}

}  // namespace spectre
