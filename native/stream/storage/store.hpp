// Rows in the stream's own memory, decoded into the machine kinds.
//
// A stream keeps nothing of the caller's buffers, which may be reused as soon as a push returns.
#pragma once

#include <span>
#include <vector>

#include "columns/bitmap.hpp"
#include "columns/column.hpp"
#include "stream/storage/text_pool.hpp"

namespace spectre {

// Writes the lowest `count` of `bits`, up to 64, to the rows from `first` on.
void write_bits(const Bitmap& bitmap, Row first, int count, Mask bits);

// One column. Texts are views into a TextPool.
class Cells {
 public:
  Cells(Kind kind, int64_t capacity);

  Kind kind() const { return kind_; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(values_.data());
  }
  char* address(Row row) const { return values_.data() + row * width_of(kind_); }

  bool may_have_nulls() const { return static_cast<bool>(present_); }
  bool is_null(Row row) const { return present_ && !present_.test(row); }
  Value at(Row row) const {
    if (is_null(row)) return Value();
    return kind_ == Kind::Bool ? Value(truths_.test(row)) : value_in_lane(kind_, {address(row)}, 0);
  }

  void set(Row row, const Value& value);
  // For a value that nothing reads. Numbers become 0, since a NULL slows their column down.
  void blank(Row row) {
    set(row, kind_ == Kind::Text || kind_ == Kind::Bool ? Value() : Value(Wide{0}));
  }

  // Both for up to 64 rows.
  void set_nulls(Row first, int count, Mask nulls);
  void set_truths(Row first, int count, Mask bits) { write_bits(truths_, first, count, bits); }

  // The source's rows must not overlap the target's, unless `copy` moves them down.
  void copy(Row to, const Cells& source, Extent rows);
  void gather(Row to, const Cells& source, std::span<const Row> rows);

  // Sees later writes too, except the first NULL.
  Column view() const;
  // The same for some rows, in a column that is used again.
  void show(Extent rows, Column& column) const;

 private:
  Chunk chunk() const;

  Kind kind_;
  int64_t capacity_;
  Buffer<char> values_;
  Bitmap truths_;
  Bitmap present_;  // Only from the first NULL on.
};

class Store {
 public:
  Store(std::span<const Kind> kinds, int64_t capacity);

  int64_t capacity() const { return capacity_; }
  size_t width() const { return columns_.size(); }
  Cells& operator[](size_t column) { return columns_[column]; }
  const Cells& operator[](size_t column) const { return columns_[column]; }
  // The last column numbers the events in the order of their arrival.
  int64_t& arrival(Row row) const { return columns_.back().as<int64_t>()[row]; }
  // Under a rule set, the one before it has the marks that each row lacks. A new row lacks none.
  Mask* marks_lacking(Row row) const { return columns_.end()[-2].as<Mask>() + row; }

  void copy(Row to, const Store& source, Extent rows);
  void gather(Row to, const Store& source, std::span<const Row> rows);
  void move_texts(Extent rows, TextPool& pool);

 private:
  int64_t capacity_;
  std::vector<Cells> columns_;
};

}  // namespace spectre
