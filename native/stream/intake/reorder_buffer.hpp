// Holds events until the watermark shows that none can come before them, and releases them in
// order.
//
// It is a natural merge sort: events lie as they arrived, cut into runs that are in order, and a
// heap merges the runs. Events in order form one run, and cost one comparison each.
#pragma once

#include "stream/storage/row_order.hpp"

namespace spectre {

class ReorderBuffer {
 public:
  explicit ReorderBuffer(const StreamPlan& plan);

  Store& store() { return store_; }
  const Store& store() const { return store_; }
  int64_t size() const { return held_; }
  size_t runs() const { return runs_.size(); }
  Time earliest() const { return runs_.empty() ? kEndOfTime : runs_[0].head; }
  // In the order of arrival.
  std::vector<Extent> held() const;
  // The same, for those of the earliest time if that is `time`.
  std::vector<Extent> held_at(Time time) const;

  // Room for more rows of the batch in hand, and where they go. Rows may move.
  Row stage(int64_t rows);
  Extent staged() const { return {staged_, end_}; }
  // Leaves out the first so many staged rows.
  void pass_over(int64_t rows) { staged_ += rows; }
  // Takes in the staged rows, except those before `watermark`, which go to `late`. Returns the
  // latest time among them, or kStartOfTime.
  Time admit(Time watermark, std::vector<Row>& late);
  // kEndOfTime releases all. The rows stay where they are until the next `stage`.
  std::span<const Extent> release(Time watermark);

  void commit();
  // Back to the last commit.
  void roll_back();
  void move_texts(TextPool& pool);

 private:
  struct Run {
    Time head;
    Extent rows;
  };

  bool is_before(Time time, Row row, const Run& other) const;
  auto is_later() const {
    return [this](const Run& a, const Run& b) { return is_before(b.head, b.rows.begin, a); };
  }
  void add_run(Extent rows);
  void compact(int64_t room);

  const StreamPlan& plan_;
  RowOrder order_;
  Store store_;
  std::vector<Run> runs_;  // A heap.
  std::vector<Extent> released_;
  std::vector<Extent> found_;
  Row staged_ = 0, end_ = 0;
  int64_t held_ = 0;
};

}  // namespace spectre
