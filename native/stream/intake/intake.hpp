// Copies Arrow batches into a store.
//
// A dictionary is copied, and looked up, once for as long as the batches bring the same one.
#pragma once

#include "columns/arrow.hpp"
#include "stream/storage/store.hpp"
#include "stream/stream_plan.hpp"
#include "support/interner.hpp"

namespace spectre {

// Views of a push's record batches, whose owner keeps them alive.
struct Batches {
  const ArrowSchema* schema;
  std::vector<const ArrowArray*> arrays;

  int64_t rows() const {
    int64_t total = 0;
    for (const ArrowArray* array : arrays) total += array->length;
    return total;
  }
};

class Intake {
 public:
  Intake(const StreamPlan& plan, TextPool& texts);

  // Fills all columns but the arrival numbers, from row `to` on.
  void read(const ArrowSchema& schema, const ArrowArray& batch, Store& store, Row to);
  // Call when the pool has been replaced.
  void forget_dictionaries();

 private:
  struct Dictionary {
    std::string offsets, bytes;  // What it is recognised by.
    std::vector<std::string_view> texts;
  };

  struct Finder {
    const StreamPlan::Lookup& lookup;
    Interner<std::string_view> texts = {};
    std::vector<int64_t> codes = {};  // Of the dictionary's entries.

    int64_t find(std::string_view text) const { return static_cast<int32_t>(texts.find(text)); }
  };

  void read_plain(const Chunk& chunk, Cells& cells, Row to);
  void read_encoded(int column, const Chunk& indices, const Chunk& entries, Store& store, Row to);
  bool learn(int column, const Chunk& entries, int64_t rows);

  const StreamPlan& plan_;
  TextPool& texts_;
  std::vector<Dictionary> dictionaries_;  // By column.
  std::vector<Finder> finders_;
};

}  // namespace spectre
