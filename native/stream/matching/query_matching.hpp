// One query over all keys: its gates and its consumed rows lie beside the keys' one table.
#pragma once

#include "stream/matching/live_gates.hpp"
#include "stream/matching/live_query.hpp"
#include "stream/matching/matching.hpp"

namespace spectre {

class QueryMatching final : public Matching {
 public:
  QueryMatching(const StreamPlan& plan, const Site& site, Accelerators accelerators,
                Interrupt& interrupt, std::vector<ResultColumn> result_columns)
      : plan_(plan),
        result_columns_(std::move(result_columns)),
        query_(plan, site.input, site.consumed, accelerators, interrupt),
        consumed_(site.consumed),
        interrupt_(interrupt),
        gates_(site.input),
        skipped_(site.input.table.skipped) {}

  const LiveQuery& query() const { return query_; }

  std::vector<Piece> evaluate(const Push& push) override {
    open_gates(push.touched.all(), push.resident, push.effort.team);
    const int64_t closing = push.watermark == kEndOfTime ? push.held.rows : 0;
    query_.conditions().expect(push.touched.rows_added() + closing, push.effort.team);
    if (sampler_ && push.watermark != kEndOfTime) {
      for (Key* key : push.touched.all()) sample(*key, push);
    }
    if (skipped_) skipped_->take();  // Those of a census, and of rows that may have moved since.
    std::vector<Piece> pieces;
    for (OutputBatch& batch :
         query_.evaluate(push.touched, push.store, push.held.bytes, push.effort)) {
      pieces.push_back(fetch_result_columns(std::move(batch), push.store, result_columns_));
    }
    for (const KeyWorker& worker : query_.workers()) {
      for (const auto& [window, start] : worker.sighted)
        sampler_->add_match(0, {name_of(push.store, window), start - window.first});
    }
    if (skipped_) push.effort.skips->add(*skipped_, push.store, 0);
    return pieces;
  }

  void sample_with(const Samplers& samplers) override {
    sampler_ = samplers.at(0);
    query_.begin_forecasts();
  }

  std::vector<Survey> survey(const Standing& standing) override {
    open_gates(standing.busy, standing.resident, standing.team);
    std::vector<Survey> found{{0, 0, &standing.store}};
    for (Key* key : standing.busy) {
      const LoanOfRows loan(*key);
      if (Census* census = enter(*key, standing.store))
        sampler_->survey(*census, standing.watermark, found);
    }
    return found;
  }

  Time next_closing(const Key& key, Time watermark) override {
    return query_.next_closing(key, watermark);
  }
  void commit() override {
    query_.commit();
    if (sampler_) sampler_->commit();
  }
  void roll_back() override {
    query_.roll_back();
    if (sampler_) sampler_->roll_back();
  }
  void follow_table() override {
    if (gates_.follow_table()) query_.follow_gates();
  }
  void forget_rows() override { query_.dismiss_workers(); }

 private:
  void sample(Key& key, const Push& push) {
    const Time since = std::exchange(key.sampled_until, push.watermark);
    const Extent fresh{key.placed(push.touched.rows_before(key)), key.partition().end};
    const Sampler::News news{fresh, since, push.watermark, sampler_->chance()};
    if (key.progress.rows == 0 ||
        !Sampler::is_picked(news.chance, push.store.arrival(fresh.end - 1), push.watermark, 0)) {
      return;
    }
    const LoanOfRows loan(key);
    Census* const census = enter(key, push.store);
    census ? sampler_->sample(*census, news) : sampler_->earn(news);
  }

  // Null if the key has no window.
  Census* enter(Key& key, const Store& store) {
    if (std::exchange(census_serves_, query_.dismissals()) != query_.dismissals())
      census_.emplace(plan_, consumed_, interrupt_).add_part(0, plan_, query_.prepared());
    census_->take_windows(0, key);
    key.sighted = key.progress.rows;
    return census_->enter({&store, 0, key.partition(), key.placed(key.kept)}) ? &*census_ : nullptr;
  }

  void open_gates(std::span<Key* const> keys, KeyMap& resident, Team& team) {
    ungated_.clear();
    for (Key* key : keys) {
      if (const Extent rows = key->ungated(plan_.lookahead); rows.size() > 0)
        ungated_.push_back(rows);
      key->gated = key->progress.rows;  // A rollback resets it.
    }
    const std::span<const RowMask> blocks = gates_.compute(ungated_, team);
    if (query_.conditions().follow(blocks)) {
      resident.for_each(drop_attempts);
      query_.dismiss_workers();
    }
  }

  const StreamPlan& plan_;
  const std::vector<ResultColumn> result_columns_;
  LiveQuery query_;
  ConsumedSet& consumed_;
  Interrupt& interrupt_;
  LiveGates gates_;
  std::shared_ptr<SkippedRows> skipped_;
  std::vector<Extent> ungated_;
  std::shared_ptr<Sampler> sampler_;
  std::optional<Census> census_;
  int64_t census_serves_ = -1;  // After so many dismissals.
};

}  // namespace spectre
