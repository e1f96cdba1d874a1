#include "columns/column.hpp"

#include <algorithm>
#include <array>

#include "columns/placement.hpp"
#include "support/prefetch.hpp"

namespace spectre {
namespace {

// Each exported array has its own list of buffers, even where the buffers are shared.
bool same_dictionary(const Chunk& left, Chunk right) {
  if (left.layout == Layout::Offsets32 || left.layout == Layout::Offsets64) {
    if (left.text_buffers[0] != right.text_buffers[0]) return false;
    right.text_buffers = left.text_buffers;
  }
  return left == right;
}

template <size_t kBytes>
void move_values(const Column& column, const Placement& placement, char* out, Team& team) {
  using Item = std::array<char, kBytes>;
  placement.move(reinterpret_cast<Item*>(out), team, [&](Row first, int count, Item* room) {
    return static_cast<const Item*>(column.read(first, count, room).values);
  });
}

// Of the value, or of what leads to it.
const void* address_in(const Chunk& chunk, int64_t index) {
  // By layout. Bits, and texts of a fixed width, are not worth it.
  constexpr int kBytes[] = {0, 0, 1, 1, 2, 2, 4, 4, 8, 8, 16, 4, 8, 4, 8, 16, 0, 16};
  static_assert(std::size(kBytes) == static_cast<size_t>(Layout::Pointers) + 1);
  return static_cast<const char*>(chunk.values) +
         (chunk.offset + index) * kBytes[static_cast<int>(chunk.layout)];
}

}  // namespace

void Column::add_part(const Chunk& chunk, int dictionary, std::shared_ptr<const void> owner) {
  parts_.push_back({chunk, size_, dictionary, dictionary < 0 && chunk.direct(0) != nullptr});
  size_ += chunk.size;
  part_of_page_.resize(((size_ - 1) >> kPageBits) + 1, static_cast<uint32_t>(parts_.size() - 1));
  may_have_nulls_ |= chunk.validity || chunk.layout == Layout::Null;
  const bool is_whole =
      parts_.size() == 1 && chunk.layout == Layout::Int64 && dictionary < 0 && !chunk.validity;
  integers_ = is_whole ? chunk.at<int64_t>(0) : nullptr;
  owners_.push_back(std::move(owner));
}

// Its lists keep their room.
void Column::clear() {
  size_ = dictionary_entries_ = 0;
  may_have_nulls_ = false;
  integers_ = nullptr;
  parts_.clear();
  part_of_page_.clear();
  dictionaries_.clear();
  owners_.clear();
}

void Column::append(const Chunk& chunk, std::shared_ptr<const void> owner) {
  add_part(chunk, -1, std::move(owner));
}

void Column::append(const Chunk& indices, const Chunk& dictionary,
                    std::shared_ptr<const void> owner) {
  if (dictionaries_.empty() || !same_dictionary(dictionaries_.back(), dictionary)) {
    dictionaries_.push_back(dictionary);
    dictionary_entries_ += dictionary.size;
    may_have_nulls_ |= dictionary.validity != nullptr;
  }
  add_part(indices, static_cast<int>(dictionaries_.size() - 1), std::move(owner));
}

void Column::append(const Column& more) {
  for (const Part& part : more.parts_) {
    part.dictionary < 0 ? append(part.chunk, nullptr)
                        : append(part.chunk, more.dictionaries_[part.dictionary], nullptr);
  }
  owners_.insert(owners_.end(), more.owners_.begin(), more.owners_.end());
}

// `visit(part, index, count, lane)` returns its NULLs.
template <class Visit>
Mask Column::visit_parts(Row first, int count, Visit visit) const {
  Mask nulls = first_lanes(count) & ~(first_lanes(size_ - first) & ~first_lanes(-first));
  const Row end = std::min(first + count, size_);
  for (Row row = std::max<Row>(first, 0); row < end;) {
    const Part& part = part_of(row);
    const int taken = static_cast<int>(std::min(end, part.first + part.chunk.size) - row);
    const int lane = static_cast<int>(row - first);
    nulls |= visit(part, row - part.first, taken, lane) << lane;
    row += taken;
  }
  return nulls;
}

// The index of a NULL may be anything, and becomes 0.
Mask Column::read_indices(const Part& part, int64_t index, int count, int64_t* out) const {
  part.chunk.decode_integers(index, count, out);
  if (!may_have_nulls_) return 0;
  Mask nulls = part.chunk.nulls(index, count);
  for_each_lane(nulls, [&](int lane) { out[lane] = 0; });
  if (const Chunk& dictionary = dictionaries_[part.dictionary]; dictionary.validity) {
    for_each_lane(first_lanes(count) & ~nulls,
                  [&](int lane) { nulls |= Mask{dictionary.is_null(out[lane])} << lane; });
  }
  return nulls;
}

Block Column::decode(Row first, int count, void* out) const {
  Block block{out};
  block.nulls = visit_parts(first, count, [&](const Part& part, int64_t index, int n, int lane) {
    void* target = static_cast<char*>(out) + lane * width_of(kind_);
    if (part.dictionary < 0) {
      if (kind_ == Kind::Bool) block.bits |= part.chunk.bits(index, n) << lane;
      part.chunk.decode(index, n, target);
      return part.chunk.nulls(index, n);
    }
    int64_t indices[kLanes];
    const Mask nulls = read_indices(part, index, n, indices);
    const Chunk& dictionary = dictionaries_[part.dictionary];
    for (int i = 0; i < n; ++i) {
      static_cast<std::string_view*>(target)[i] =
          nulls >> i & 1 ? std::string_view() : dictionary.text(indices[i]);
    }
    return nulls;
  });
  return block;
}

Mask Column::read_mapped(const DictionaryMap& map, Row first, int count, uint64_t* out) const {
  return visit_parts(first, count, [&](const Part& part, int64_t index, int n, int lane) {
    const uint64_t* numbers = map[part.dictionary].data();
    if (part.chunk.layout == Layout::Int32 && !may_have_nulls_) {
      const int32_t* indices = part.chunk.at<int32_t>(index);
#pragma GCC unroll 8
      for (int i = 0; i < n; ++i) out[lane + i] = numbers[indices[i]];
      return Mask{0};
    }
    int64_t indices[kLanes];
    const Mask nulls = read_indices(part, index, n, indices);
    for (int i = 0; i < n; ++i) out[lane + i] = numbers[indices[i]];
    return nulls;
  });
}

Mask Column::read_short_keys(Row first, int count, uint64_t* out, const Kernels& kernels) const {
  return visit_parts(first, count, [&](const Part& part, int64_t index, int n, int lane) {
    if (part.dictionary < 0) {
      part.chunk.decode_short_keys(index, n, out + lane, kernels);
      return part.chunk.nulls(index, n);
    }
    std::string_view texts[kLanes];
    const Mask nulls = decode(part.first + index, n, texts).nulls;
    std::transform(texts, texts + n, out + lane, short_key);
    return nulls;
  });
}

void Column::fetch_ahead(Row first) const {
  constexpr int64_t kRowsAhead = 4 * kLanes;
  if (first + kRowsAhead >= size_) return;
  const Part& part = part_of(first + kRowsAhead);
  const int64_t index = first + kRowsAhead - part.first;
  const int64_t end = std::min(index + kLanes, part.chunk.size);
  prefetch_range(address_in(part.chunk, index), address_in(part.chunk, end));
}

Value Column::decode_one(Row row) const {
  Scratch scratch;
  const Block block = read(row, 1, &scratch);
  return block.nulls != 0 ? Value() : value_in_lane(kind_, block, 0);
}

// Nearly every row is a cache miss. Only a loop of few instructions lets many of them overlap.
Block Column::gather(std::span<const RowIndex> rows, void* out) const {
  constexpr size_t kFewParts = 6;
  Block block{out};
  const size_t width = width_of(kind_);
  const auto is_direct = [](const Part& part) { return part.is_direct; };
  if (width == 8 && !may_have_nulls_ && parts_.size() <= kFewParts &&
      std::ranges::all_of(parts_, is_direct)) {
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      const Part* part = parts_.data();  // Found without a branch, since rows go back and forth.
      for (size_t i = 1; i < parts_.size(); ++i) part += rows[lane] >= parts_[i].first;
      std::memcpy(static_cast<char*>(out) + lane * 8,
                  part->chunk.at<int64_t>(rows[lane] - part->first), 8);
    }
    return block;
  }
  for (const RowIndex row : rows) {
    const Part& part = part_of(row);
    __builtin_prefetch(address_in(part.chunk, row - part.first));
  }
  for (size_t lane = 0; lane < rows.size(); ++lane) {
    const Part& part = part_of(rows[lane]);
    const int64_t index = rows[lane] - part.first;
    void* target = static_cast<char*>(out) + lane * width;
    if (part.dictionary >= 0) {
      block.nulls |= decode(rows[lane], 1, target).nulls << lane;
      continue;
    }
    if (part.is_direct && width == 8) {
      std::memcpy(target, part.chunk.at<int64_t>(index), 8);
    } else if (kind_ == Kind::Bool) {
      block.bits |= part.chunk.bits(index, 1) << lane;
    } else {
      part.chunk.decode(index, 1, target);
    }
    if (may_have_nulls_) block.nulls |= Mask{part.chunk.is_null(index)} << lane;
  }
  return block;
}

// The memory of a column that is made from another.
struct Column::Copy {
  Copy(const Column& source, int64_t rows)
      : word_bytes(source.kind_ == Kind::Bool ? sizeof(Mask) : kLanes * width_of(source.kind_)),
        values(Buffer<char>::unfilled(words_for(rows) * word_bytes)),
        nulls(words_for(rows)),
        texts(source.kind_ == Kind::Text ? source.owners_ : decltype(texts)()) {}

  static Column finish(std::shared_ptr<Copy> copy, const Column& source, int64_t rows) {
    Mask* validity = source.may_have_nulls_ ? copy->nulls.data() : nullptr;
    for (Word word = 0; validity && word < words_for(rows); ++word) validity[word] ^= kAll;
    Column column(source.kind_);
    column.append({.layout = decoded_layout(source.kind_),
                   .size = rows,
                   .validity = reinterpret_cast<const uint8_t*>(validity),
                   .values = copy->values.data()},
                  copy);
    return column;
  }

  size_t word_bytes;
  Buffer<char> values;
  Buffer<Mask> nulls;
  std::vector<std::shared_ptr<const void>> texts;
};

Column Column::taken(std::span<const RowIndex> rows) const {
  if (rows.empty()) return Column(kind_);
  const auto copy = std::make_shared<Copy>(*this, std::ssize(rows));
  for (Word word = 0; word < words_for(std::ssize(rows)); ++word) {
    const std::span rest = rows.subspan(first_row(word));
    char* values = &copy->values[word * copy->word_bytes];
    const Block block = gather(rest.first(std::min<size_t>(kLanes, rest.size())), values);
    if (kind_ == Kind::Bool) std::memcpy(values, &block.bits, sizeof block.bits);
    copy->nulls[word] = block.nulls;
  }
  return Copy::finish(copy, *this, std::ssize(rows));
}

// Scattered, since reading in order suits every layout.
Column Column::reordered(const Placement& placement, Team& team) const {
  if (placement.rows == 0) return Column(kind_);
  const auto copy = std::make_shared<Copy>(*this, placement.rows);
  char* values = copy->values.data();
  if (kind_ != Kind::Bool)
    (width_of(kind_) == 8 ? move_values<8> : move_values<16>)(*this, placement, values, team);
  if (kind_ == Kind::Bool || may_have_nulls_) {
    const Buffer<Mask> nulls(words_for(size_)), bits(words_for(size_));
    team.for_each_slice(size_, [&](Extent slice, int) {
      Scratch scratch;
      team.for_each_block(slice, [&](Row first, int count) {
        const Block block = read(first, count, &scratch);
        nulls[word_of(first)] = block.nulls;
        bits[word_of(first)] = block.bits;
      });
    });
    const Mask* from[] = {nulls.data(), bits.data()};
    Mask* to[] = {copy->nulls.data(), reinterpret_cast<Mask*>(values)};
    placement.move_bits(std::span(from, kind_ == Kind::Bool ? 2 : 1), to, team);
  }
  return Copy::finish(copy, *this, placement.rows);
}

}  // namespace spectre
