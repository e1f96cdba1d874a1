// Imports a column through the Arrow C data interface, without copying its buffers.
#pragma once

#include <cstdint>

#include "columns/column.hpp"

namespace spectre {

// These three layouts are fixed by the Arrow C data interface.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

template <class Struct>
struct Released : Struct {
  Released() : Struct{} {}
  Released(const Released&) = delete;
  ~Released() {
    if (this->release) this->release(this);
  }
};

// Of a dictionary array, the indices.
Chunk view_of(const ArrowSchema& schema, const ArrowArray& array);

// Throws unless a call on `stream` returned 0.
void require_success(int status, ArrowArrayStream& stream);

// Moves the chunks into the column, which keeps them alive.
Column import_column(const ArrowSchema& schema, std::span<ArrowArray* const> chunks);

}  // namespace spectre
