#include "stream/live_stream.hpp"

#include <numeric>

namespace spectre {
namespace {

constexpr size_t kLeastGarbageBytes = 4 << 20;
constexpr size_t kRowsPerPiece = 1 << 18;

}  // namespace

LiveStream::LiveStream(Plan plan, StreamOptions options, Accelerators accelerators,
                       std::vector<ResultColumn> result_columns)
    : plan_(std::move(plan), std::move(options)),
      result_columns_(std::move(result_columns)),
      intake_(plan_, texts_),
      buffer_(plan_),
      keys_(plan_, texts_, accelerators, *interrupt_, false),
      distributor_(plan_, keys_),
      bypass_(plan_, buffer_, keys_) {
  if (plan_.options.repairs) repair_.emplace(plan_, keys_, texts_, accelerators, *interrupt_);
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
  const WindowPlan& window = plan_.plan.window;
  if (!plan_.plan.is_timed()) return;
  const Cells& times = store[plan_.plan.order_by[0].column];
  if (times.kind() == Kind::Int && !times.may_have_nulls()) return;
  for (Row row = rows.begin; row < rows.end; ++row) {
    if (const char* fault = Splitter::fault_of(window, times.at(row))) {
      throw DataError(std::string("a window cannot be measured on ") + fault, store.arrival(row),
                      window.key_name);
    }
  }
}

LiveStream::Staged LiveStream::stage(const Batches& batches) {
  if (bypass_.suits(batches.rows())) {
    const Extent rows = bypass_.open(batches.rows());
    read(batches, keys_.store(), rows.begin);
    check_times(keys_.store(), rows);
    if (const std::optional<Time> latest = bypass_.admit(committed_.watermark))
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
    distributor_.sort_and_distribute(store, buffer_.staged(), late_);
    std::ranges::sort(late_);
  }
  std::erase_if(late_, [&](Row row) {
    const bool is_recent =
        !plan_.options.clocked || RowOrder(plan_).time(store, row) >= committed_.horizon;
    if (repair_ && is_recent) return false;
    staged.refused.push_back(row - buffer_.staged().begin);
    return true;
  });
  return staged;
}

std::vector<Piece> LiveStream::advance(Time watermark, Time horizon, const Effort& effort) {
  pending_.watermark = watermark;
  pending_.horizon = horizon;
  if (plan_.options.clocked && !bypass_.release(watermark)) {
    distributor_.distribute(buffer_.store(), buffer_.release(watermark));
  }
  if (!late_.empty()) repair_->take(buffer_.store(), late_);
  std::vector<Piece> pieces;
  for (OutputBatch& batch : keys_.advance(watermark, effort)) {
    pieces.push_back(fetch_result_columns(std::move(batch), keys_.store(), result_columns_));
  }
  if (!late_.empty())
    repair_->rehearse(buffer_.store(), watermark, effort, result_columns_, pieces);
  return pieces;
}

int64_t LiveStream::bytes() const {
  const int64_t row_bytes =
      plan_.row_bytes + static_cast<int64_t>(texts_.bytes()) / std::max<int64_t>(rows_in_pool_, 1);
  const Weight keys = keys_.weight_after_commit(pending_.horizon);
  return (keys.rows + buffer_.size() + std::ssize(late_)) * row_bytes + keys.bytes +
         keys_.table().dormant().bytes();
}

void LiveStream::commit() {
  if (repair_) repair_->commit();
  keys_.commit(pending_.horizon);
  buffer_.commit();
  late_.clear();
  committed_ = pending_;
  collect_texts();
}

void LiveStream::roll_back() {
  if (repair_) repair_->roll_back();
  bypass_.forget();
  keys_.roll_back();
  buffer_.roll_back();
  late_.clear();
  pending_ = committed_;
  collect_texts();
}

// Only when the garbage outweighs all that has to move.
void LiveStream::collect_texts() {
  const int64_t rows_with_texts = keys_.rows() + buffer_.size();
  const size_t live = live_text_bytes_ + rows_with_texts * plan_.row_bytes;
  if (texts_.bytes() < live_text_bytes_ + std::max(live, kLeastGarbageBytes)) return;
  TextPool fresh;
  keys_.move_texts(fresh);
  buffer_.move_texts(fresh);
  if (repair_) repair_->move_texts(fresh);
  intake_.forget_dictionaries();
  texts_ = std::move(fresh);
  live_text_bytes_ = texts_.bytes();
  rows_in_pool_ = rows_with_texts;
}

LiveStream::Saved LiveStream::save(std::span<const ResultColumn> result_columns) const {
  Saved saved{save_keys(keys_, plan_), {}};
  const auto add = [&](const Store& store, std::span<const Row> rows) {
    for (size_t at = 0; at < rows.size(); at += kRowsPerPiece) {
      const auto piece = rows.subspan(at, std::min(kRowsPerPiece, rows.size() - at));
      saved.rows.push_back(
          fetch_result_columns({{piece.begin(), piece.end()}, {}}, store, result_columns));
    }
  };
  add(keys_.store(), saved.keys.rows);
  std::vector<Row> dormant(keys_.table().dormant().rows());
  std::iota(dormant.begin(), dormant.end(), Row{0});
  add(keys_.table().dormant().unpack_all(), dormant);
  std::vector<Row> waiting;
  for (const Extent rows : buffer_.held()) {
    for (Row row = rows.begin; row < rows.end; ++row) waiting.push_back(row);
  }
  add(buffer_.store(), waiting);
  return saved;
}

void LiveStream::load(const Batches& batches, std::span<const int64_t> arrivals,
                      std::span<const int64_t> words, Time watermark, Time horizon,
                      int64_t events) {
  read(batches, buffer_.store(), buffer_.stage(batches.rows()));
  const Extent rows = buffer_.staged();
  if (rows.size() != std::ssize(arrivals)) throw std::invalid_argument("a row has no number");
  std::ranges::copy(arrivals, &buffer_.store().arrival(rows.begin));
  keys_.set_watermark(watermark);
  const Row taken = load_keys(words, buffer_.store(), rows, plan_, keys_);
  if (taken < rows.end && !plan_.options.clocked) throw std::invalid_argument("a row has no key");
  buffer_.pass_over(taken - rows.begin);
  if (plan_.options.clocked) buffer_.admit(kStartOfTime, late_);
  pending_ = {watermark, horizon, events};
  commit();
}

std::vector<int64_t> LiveStream::arrivals() const {
  std::vector<int64_t> numbers;
  const auto add = [&](const Store& store, Extent rows) {
    numbers.insert(numbers.end(), &store.arrival(rows.begin), &store.arrival(rows.end));
  };
  for (const auto& [name, key] : keys_.table().resident()) {
    add(keys_.store(), key.stored_rows());
  }
  add(keys_.table().dormant().unpack_all(), {0, keys_.table().dormant().rows()});
  for (const Extent rows : buffer_.held()) add(buffer_.store(), rows);
  return numbers;
}

}  // namespace spectre
