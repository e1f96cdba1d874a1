// A query over events that arrive in batches: the rows of a batch run, each as soon as it is
// certain.
//
//   intake/    copies a batch, holds it until the watermark, and distributes it to its keys
//   keys/      finds the keys, and gives each a segment of one table, made of storage/
//   matching/  opens the gates of the new rows, and takes each key as far as it can go
//   upkeep/    what stays of a key afterwards: rows, history and alarms
//
// A push is `stage`, `advance`, and then `commit` or `roll_back`, which leaves the stream as it was
// whatever was thrown. The caller works out the watermark.
#pragma once

#include "stream/intake/bypass.hpp"
#include "stream/intake/distributor.hpp"
#include "stream/intake/intake.hpp"
#include "stream/intake/reorder_buffer.hpp"
#include "stream/repair.hpp"
#include "stream/saved_keys.hpp"

namespace spectre {

class LiveStream {
 public:
  struct Staged {
    Time latest = kStartOfTime;
    std::vector<int64_t> refused;  // The batch's rows that come too late, ascending.
  };

  struct Saved {
    SavedKeys keys;
    std::vector<Piece> rows;  // The keys', and then those that wait for the watermark.
  };

  LiveStream(Plan plan, StreamOptions options, Accelerators accelerators,
             std::vector<ResultColumn> result_columns);

  // Each call has its own, made by the calling thread. The matchers refer to this one place.
  Interrupt& renew_interrupt(std::function<void()> poll) {
    return interrupt_.emplace(std::move(poll));
  }

  Staged stage(const Batches& batches);
  // At kEndOfTime the input ends. No repair will reach before `horizon`.
  std::vector<Piece> advance(Time watermark, Time horizon, const Effort& effort);
  // What the stream will hold once the push is committed.
  int64_t bytes() const;
  void commit();
  void roll_back();

  Saved save(std::span<const ResultColumn> result_columns) const;
  void load(const Batches& batches, std::span<const int64_t> arrivals,
            std::span<const int64_t> words, Time watermark, Time horizon, int64_t events);
  // Of the events that it holds.
  std::vector<int64_t> arrivals() const;

  const StreamPlan& plan() const { return plan_; }
  const KeySet& keys() const { return keys_; }
  // No lesser watermark brings anything out.
  Time next_alarm() const { return std::min(keys_.next_alarm(), buffer_.earliest()); }
  int64_t rows() const { return keys_.rows() + keys_.table().dormant().rows() + buffer_.size(); }
  int64_t rows_rerun() const { return repair_ ? repair_->rows_rerun() : 0; }

 private:
  void read(const Batches& batches, Store& store, Row first);
  void check_times(const Store& store, Extent rows) const;
  void collect_texts();

  StreamPlan plan_;
  std::vector<ResultColumn> result_columns_;
  std::optional<Interrupt> interrupt_{std::in_place};
  TextPool texts_;
  Intake intake_;
  ReorderBuffer buffer_;
  KeySet keys_;
  Distributor distributor_;
  Bypass bypass_;
  std::optional<Repair> repair_;

  struct Clock {
    Time watermark = kStartOfTime, horizon = kStartOfTime;
    int64_t events = 0;
  } committed_, pending_;
  std::vector<Row> late_;  // In the buffer's store; those that will be repaired.
  int64_t rows_in_pool_ = 0;
  size_t live_text_bytes_ = 0;
};

}  // namespace spectre
