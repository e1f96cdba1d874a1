#include "stream/live_stream.hpp"

#include <numeric>

#include "stream/intake/dispatch.hpp"
#include "stream/matching/query_matching.hpp"

namespace spectre {
namespace {

constexpr size_t kLeastGarbageBytes = 4 << 20;

}  // namespace

LiveStream::LiveStream(Plan plan, StreamOptions options, Accelerators accelerators,
                       std::vector<ResultColumn> result_columns)
    : LiveStream(std::move(plan), std::move(options)) {
  add_keying(0, plan_, accelerators, [&](const Matching::Site& site) {
    return std::make_unique<QueryMatching>(plan_, site, accelerators, *interrupt_, result_columns);
  });
  bypass_.emplace(plan_, buffer_, keyings_.at(0).keys);
  if (plan_.plan.is_timed()) timed_windows_ = {plan_.plan.window};
}

LiveStream::LiveStream(Plan clock, StreamOptions options)
    : plan_(std::move(clock), std::move(options)), intake_(plan_, texts_), buffer_(plan_) {}

void LiveStream::add_keying(Number number, StreamPlan& plan, Accelerators accelerators,
                            const Matching::Maker& make_matching) {
  keyings_.try_emplace(number, plan, texts_, accelerators, *interrupt_, make_matching)
      .first->second.keys.set_watermark(committed_.watermark);
}

void LiveStream::read(const Batches& batches, Store& store, Row first) {
  for (const ArrowArray* batch : batches.arrays) {
    if (batch->length == 0) continue;
    intake_.read(*batches.schema, *batch, store, first);
    std::iota(&store.arrival(first), &store.arrival(first) + batch->length, pending_.events);
    first += batch->length;
    pending_.events += batch->length;
    rows_in_pool_ += batch->length;
  }
}

void LiveStream::check_times(const Store& store, Extent rows) const {
  if (timed_windows_.empty()) return;
  const Cells& times = store[plan_.plan.order_by[0].column];
  if (times.kind() == Kind::Int && !times.may_have_nulls()) return;
  for (Row row = rows.begin; row < rows.end; ++row) {
    for (const WindowPlan& window : timed_windows_) {
      Splitter::check_time(window, times.at(row), store.arrival(row));
    }
  }
}

LiveStream::Staged LiveStream::stage(const Batches& batches) {
  if (bypass_ && bypass_->suits(batches.rows())) {
    const Extent rows = bypass_->open(batches.rows());
    Store& store = keyings_.begin()->second.keys.store();
    read(batches, store, rows.begin);
    check_times(store, rows);
    if (const std::optional<Time> latest = bypass_->admit(committed_.watermark))
      return {*latest, {}};
  } else {
    read(batches, buffer_.store(), buffer_.stage(batches.rows()));
    check_times(buffer_.store(), buffer_.staged());
  }
  Staged staged;
  const Store& store = buffer_.store();
  if (plan_.options.clocked) {
    staged.latest = buffer_.admit(committed_.watermark, late_);
  } else {
    for (auto& [number, keying] : keyings_) {  // Where any can be late, there is just one.
      keying.distributor.sort_and_distribute(store, buffer_.staged(), late_);
    }
    std::ranges::sort(late_);
  }
  std::erase_if(late_, [&](Row row) {
    const bool is_recent =
        !plan_.options.clocked || RowOrder(plan_).time(store, row) >= committed_.horizon;
    if (plan_.options.repairs && is_recent) return false;
    staged.refused.push_back(row - buffer_.staged().begin);
    return true;
  });
  return staged;
}

std::vector<Piece> LiveStream::advance(Time watermark, Time horizon, const Effort& effort) {
  pending_.watermark = watermark;
  pending_.horizon = horizon;
  if (plan_.options.clocked) release(watermark);
  std::vector<Piece> pieces;
  for (auto& [number, keying] : keyings_) {
    if (!late_.empty()) keying.repair->take(buffer_.store(), late_);
    std::ranges::move(keying.keys.advance(watermark, effort), std::back_inserter(pieces));
    if (!late_.empty()) keying.repair->rehearse(buffer_.store(), watermark, effort, pieces);
  }
  return pieces;
}

void LiveStream::release(Time watermark) {
  if (!bypass_) {
    pending_.ties = dispatch(buffer_, watermark, committed_.ties, keyings_);
  } else if (!bypass_->release(watermark)) {
    keyings_.begin()->second.distributor.distribute(buffer_.store(), buffer_.release(watermark));
  }
}

int64_t LiveStream::bytes_per_row() const {
  return plan_.row_bytes +
         static_cast<int64_t>(texts_.bytes()) / std::max<int64_t>(rows_in_pool_, 1);
}

int64_t LiveStream::bytes() const {
  Weight total{rows_waiting(), 0};
  for (const auto& [number, keying] : keyings_) {
    total += keying.keys.weight_after_commit(pending_.horizon);
    total.bytes += keying.keys.table().dormant().bytes();
  }
  return total.rows * bytes_per_row() + total.bytes;
}

void LiveStream::commit() {
  for (auto& [number, keying] : keyings_) {
    if (keying.repair) keying.repair->commit();
    keying.keys.commit(pending_.horizon);
  }
  buffer_.commit();
  late_.clear();
  committed_ = pending_;
  collect_texts();
}

void LiveStream::roll_back() {
  if (bypass_) bypass_->forget();
  for (auto& [number, keying] : keyings_) {
    if (keying.repair) keying.repair->roll_back();
    keying.keys.roll_back();
  }
  buffer_.roll_back();
  late_.clear();
  pending_ = committed_;
  collect_texts();
}

// Only when the garbage outweighs all that has to move.
void LiveStream::collect_texts() {
  int64_t rows_with_texts = buffer_.size();
  for (const auto& [number, keying] : keyings_) rows_with_texts += keying.keys.rows();
  const size_t live = live_text_bytes_ + rows_with_texts * plan_.row_bytes;
  if (texts_.bytes() < live_text_bytes_ + std::max(live, kLeastGarbageBytes)) return;
  TextPool fresh;
  for (auto& [number, keying] : keyings_) {
    keying.keys.move_texts(fresh);
    if (keying.repair) keying.repair->move_texts(fresh);
  }
  buffer_.move_texts(fresh);
  intake_.forget_dictionaries();
  texts_ = std::move(fresh);
  live_text_bytes_ = texts_.bytes();
  rows_in_pool_ = rows_with_texts;
}

}  // namespace spectre
