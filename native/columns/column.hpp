// A read-only column over any number of chunks, read in blocks of up to 64 rows.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "columns/chunk.hpp"
#include "columns/value.hpp"

namespace spectre {

class Team;
struct Placement;

struct Block {
  const void* values = nullptr;  // Undefined in NULL lanes.
  Mask bits = 0;                 // The values of a boolean column.
  Mask nulls = 0;
};

// The value in one lane of a block or a register, which must not be NULL.
inline Value value_in_lane(Kind kind, const Block& block, int lane) {
  switch (kind) {
    case Kind::Bool:
      return Value((block.bits >> lane & 1) != 0);
    case Kind::Int:
      return Value(static_cast<const int64_t*>(block.values)[lane]);
    case Kind::Float:
      return Value(static_cast<const double*>(block.values)[lane]);
    case Kind::Wide:
      return Value(static_cast<const Wide*>(block.values)[lane]);
    case Kind::Text:
      return Value(static_cast<const std::string_view*>(block.values)[lane]);
    case Kind::List:
      break;
  }
  return Value(static_cast<const List*>(block.values)[lane]);
}

// Room for a block of any kind.
struct alignas(64) Scratch {
  std::byte bytes[kLanes * 16];
};

// A number for each entry of each dictionary of a column.
using DictionaryMap = std::vector<std::vector<uint64_t>>;

class Column {
 public:
  explicit Column(Kind kind) : kind_(kind) {}

  // `owner` keeps the buffers alive.
  void append(const Chunk& chunk, std::shared_ptr<const void> owner);
  void append(const Chunk& indices, const Chunk& dictionary, std::shared_ptr<const void> owner);

  void clear();
  void append(const Column& more);

  Kind kind() const { return kind_; }
  int64_t size() const { return size_; }
  bool may_have_nulls() const { return may_have_nulls_; }

  // The rows from `first` on, in place or in `scratch`. Rows outside the column are NULL.
  Block read(Row first, int count, void* scratch) const {
    if (first >= 0 && first + count <= size_) {
      const Part& part = part_of(first);
      const int64_t index = first - part.first;
      if (part.is_direct && index + count <= part.chunk.size) {
        return {part.chunk.direct(index), 0,
                part.chunk.validity ? part.chunk.nulls(index, count) : 0};
      }
    }
    return decode(first, count, scratch);
  }

  // Any number of rows, if they lie side by side as machine values and none is NULL. Or else null.
  const void* in_place(Row first, int count) const {
    if (first < 0 || first + count > size_) return nullptr;
    const Part& part = part_of(first);
    const int64_t index = first - part.first;
    const bool fits = part.is_direct && !part.chunk.validity && index + count <= part.chunk.size;
    return fits ? part.chunk.direct(index) : nullptr;
  }

  // All rows, if they lie side by side as integers and none is NULL. Or else null.
  const int64_t* integers() const { return integers_; }

  // For a scan, which reads several columns by turns: too many for the processor to see them
  // coming.
  void fetch_ahead(Row first) const;

  Row end_of_chunk(Row row) const { return part_of(row).first + part_of(row).chunk.size; }

  Value at(Row row) const {
    if (integers_) return Value(integers_[row]);
    const Part& part = part_of(row);
    const int64_t index = row - part.first;
    if (part.is_direct && !part.chunk.validity) {
      return value_in_lane(kind_, {part.chunk.direct(index)}, 0);
    }
    return decode_one(row);
  }

  // Up to 64 rows from anywhere, in `out`.
  Block gather(std::span<const RowIndex> rows, void* out) const;

  // A column of just these rows. Texts still point into this column's buffers.
  Column taken(std::span<const RowIndex> rows) const;
  // A copy in which each row is at its place. Texts still point into this column's buffers.
  Column reordered(const Placement& placement, Team& team) const;

  // Applies `number(text)` to the dictionaries, if that is less work than applying it to the rows.
  template <class Number>
  std::optional<DictionaryMap> map_dictionaries(Number number) const {
    if (dictionaries_.empty() || dictionary_entries_ > size_) return std::nullopt;
    DictionaryMap map;
    for (const Chunk& dictionary : dictionaries_) {
      std::vector<uint64_t>& numbers = map.emplace_back(dictionary.size + 1);
      for (int64_t i = 0; i < dictionary.size; ++i) numbers[i] = number(dictionary.text(i));
    }
    return map;
  }

  // For text columns. Both return the NULL lanes.
  Mask read_mapped(const DictionaryMap& map, Row first, int count, uint64_t* out) const;
  Mask read_short_keys(Row first, int count, uint64_t* out,
                       const Kernels& kernels = select_kernels(false)) const;

 private:
  static constexpr int kPageBits = 12;

  struct Part {
    Chunk chunk;
    Row first;
    int dictionary;  // Negative if the chunk holds values, not indices.
    bool is_direct;
  };

  const Part& part_of(Row row) const {
    const Part* part = &parts_[part_of_page_[row >> kPageBits]];
    while (row >= part->first + part->chunk.size) ++part;
    return *part;
  }

  struct Copy;

  template <class Visit>
  Mask visit_parts(Row first, int count, Visit visit) const;
  void add_part(const Chunk& chunk, int dictionary, std::shared_ptr<const void> owner);
  Block decode(Row first, int count, void* out) const;
  Value decode_one(Row row) const;
  Mask read_indices(const Part& part, int64_t index, int count, int64_t* out) const;

  Kind kind_;
  int64_t size_ = 0;
  bool may_have_nulls_ = false;
  const int64_t* integers_ = nullptr;
  std::vector<Part> parts_;
  std::vector<uint32_t> part_of_page_;
  std::vector<Chunk> dictionaries_;
  int64_t dictionary_entries_ = 0;
  std::vector<std::shared_ptr<const void>> owners_;
};

}  // namespace spectre
