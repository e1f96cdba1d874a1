// A query or a rule set over events that arrive in batches: the rows of a batch run, each as soon
// as it is certain.
//
//   intake/    copies a batch, holds it until the watermark, and distributes it to its keys
//   keys/      finds the keys, and gives each a segment of one table, made of storage/
//   matching/  opens the gates of the new rows, and takes each key as far as it can go
//   rules/     does that for a rule set
//   upkeep/    what stays of a key afterwards: rows, history and alarms
//
// A push is `stage`, `advance`, and then `commit` or `roll_back`, which leaves the stream as it was
// whatever was thrown. The caller works out the watermark.
#pragma once

#include "stream/intake/bypass.hpp"
#include "stream/intake/intake.hpp"
#include "stream/intake/reorder_buffer.hpp"
#include "stream/matching/live_query.hpp"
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
  // For rules, which come with their keyings. `clock` has just their first ORDER BY column.
  LiveStream(Plan clock, StreamOptions options);

  // These three are for between pushes. The plan outlives its keying.
  void add_keying(Number number, StreamPlan& plan, Accelerators accelerators,
                  const Matching::Maker& make_matching);
  Keyings& keyings() { return keyings_; }
  // A batch is refused if one of these cannot be measured on a time in it.
  void check_times_for(std::vector<WindowPlan> windows) { timed_windows_ = std::move(windows); }

  Interrupt& interrupt() { return *interrupt_; }
  // Each call has its own, made by the calling thread. The matchers refer to this one place.
  Interrupt& renew_interrupt(std::function<void()> poll) {
    return interrupt_.emplace(std::move(poll));
  }

  Staged stage(const Batches& batches);
  // At kEndOfTime the input ends. No repair will reach before `horizon`.
  std::vector<Piece> advance(Time watermark, Time horizon, const Effort& effort);
  // What the stream will hold once the push is committed.
  int64_t bytes() const;
  int64_t bytes_per_row() const;
  int64_t rows_waiting() const { return buffer_.size() + std::ssize(late_); }
  void commit();
  void roll_back();

  Saved save(std::span<const ResultColumn> result_columns, SavedScope scope = SavedScope::All);
  void load(const Batches& batches, std::span<const int64_t> arrivals,
            std::span<const int64_t> words, Time watermark, Time horizon, int64_t events);
  // Of the events that it holds.
  std::vector<int64_t> arrivals() const;

  const StreamPlan& plan() const { return plan_; }
  const Keyings& keyings() const { return keyings_; }
  // Of a query's stream.
  const LiveQuery& query() const;
  // No lesser watermark brings anything out.
  Time next_alarm() const;
  int64_t rows() const;
  int64_t open_windows() const;
  int64_t rows_rerun() const;

 private:
  void read(const Batches& batches, Store& store, Row first);
  void check_times(const Store& store, Extent rows) const;
  void release(Time watermark);
  void collect_texts();

  StreamPlan plan_;
  std::vector<WindowPlan> timed_windows_;
  std::optional<Interrupt> interrupt_{std::in_place};
  TextPool texts_;
  Intake intake_;
  ReorderBuffer buffer_;
  Keyings keyings_;
  std::optional<Bypass> bypass_;  // For a query.

  struct Clock {
    Time watermark = kStartOfTime, horizon = kStartOfTime;
    int64_t events = 0;
    int64_t ties = 0;  // See intake/dispatch.hpp.
  } committed_, pending_;
  std::vector<Row> late_;  // In the buffer's store; those that will be repaired.
  int64_t rows_in_pool_ = 0;
  size_t live_text_bytes_ = 0;
};

}  // namespace spectre
