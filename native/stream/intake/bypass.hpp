// Lets a batch of a stream without keys go straight to its place, past the reorder buffer.
//
// The batch is written after the stream's rows, leaving a gap for those that wait in the buffer. If
// it proves to be in order, the rows that are due only have to be counted. All others are handed to
// the buffer, as if they had come there.
#pragma once

#include "stream/intake/reorder_buffer.hpp"
#include "stream/key_set.hpp"

namespace spectre {

class Bypass {
 public:
  Bypass(const StreamPlan& plan, ReorderBuffer& buffer, KeySet& keys)
      : plan_(plan), order_(plan), buffer_(buffer), keys_(keys) {}

  bool suits(int64_t rows) const;
  // Where, in the keys' store, the batch goes.
  Extent open(int64_t rows);
  // The batch's latest time, if it is in order and none of it is late. Otherwise it is staged in
  // the buffer.
  std::optional<Time> admit(Time watermark);
  // Gives the key all rows that are due, if some of an admitted batch are. False otherwise.
  bool release(Time watermark);
  void forget() { key_ = nullptr; }

 private:
  void stage(Extent rows);

  const StreamPlan& plan_;
  RowOrder order_;
  ReorderBuffer& buffer_;
  KeySet& keys_;
  Key* key_ = nullptr;
  Extent rows_;
  std::vector<Extent> runs_;
};

}  // namespace spectre
