// The rows bound so far, with the reader that answers conditions about them.
#pragma once

#include "match/bound/match_reader.hpp"

namespace spectre {

class PartialMatch {
 public:
  explicit PartialMatch(const Prepared& prepared) : reader_(prepared, true) {}

  std::span<const Span> spans() const { return path_.spans(); }
  // Changes whenever the rows do.
  uint64_t revision() const { return revision_; }

  // Stands for every revision of this match that has a first row. It is none of them.
  uint64_t first_revision() const { return first_revision_; }

  void reset(Extent partition, int64_t match_number) {
    path_.clear();
    reader_.reset(partition, match_number);
    first_revision_ = ++revision_;
    ++revision_;
  }

  void bind(Word word, Mask rows, Label label) {
    path_.push(word, rows, label);
    ++revision_;
  }

  void drop_after(Row row) {
    path_.drop_after(row);
    reader_.drop_after(row, spans().size());
    ++revision_;
  }

  MatchReader& reader() {
    reader_.look_at(spans());
    return reader_;
  }

  // A condition sees the match as if the row under test were bound to its variable.
  template <class Read>
  void read_with(Row row, VariableId variable, Read read) {
    path_.push(word_of(row), bit_of(row), {variable, false});
    read(reader());
    path_.drop_after(row - 1);
    reader_.drop_after(row - 1, spans().size());
  }

  size_t bytes() const { return spans().size_bytes() + reader_.bytes(); }

 private:
  Path path_;
  MatchReader reader_;
  uint64_t revision_ = 1;
  uint64_t first_revision_ = 0;
};

}  // namespace spectre
