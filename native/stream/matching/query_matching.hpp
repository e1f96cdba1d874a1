// One query over all keys: its gates and its consumed rows lie beside the keys' one table.
#pragma once

#include "stream/forecast/sampler.hpp"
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
        gates_(site.input),
        skipped_(site.input.table.skipped) {}

  const LiveQuery& query() const { return query_; }

  std::vector<Piece> evaluate(const Push& push) override {
    open_gates(push.touched.all(), push.resident, push.effort.team);
    const int64_t closing = push.watermark == kEndOfTime ? push.held.rows : 0;
    query_.conditions().expect(push.touched.rows_added() + closing, push.effort.team);
    for (Key* key : sampler_ ? push.touched.all() : std::span<Key* const>()) {
      std::optional<LoanOfRows> loan;
      sampler_->sample(query_.census(), *key, push.touched.rows_before(*key), push.store,
                       push.watermark, [&] { loan.emplace(*key); });
    }
    if (skipped_) skipped_->take();  // Those of a census, and of rows that may have moved since.
    std::vector<Piece> pieces;
    for (OutputBatch& batch :
         query_.evaluate(push.touched, push.store, push.held.bytes, push.effort)) {
      pieces.push_back(fetch_result_columns(std::move(batch), push.store, result_columns_));
    }
    for (const KeyWorker& worker : query_.workers()) {
      for (const auto& [window, start] : worker.sighted)
        sampler_->add_match({Census::name_of(push.store, window), start - window.first});
    }
    if (skipped_) push.effort.skips->add(*skipped_, push.store, 0);
    return pieces;
  }

  // Before the first push. It goes by the latest values of these stored columns too.
  void begin_forecasts(std::vector<int> columns, double balance) {
    sampler_.emplace(std::move(columns), balance);
    query_.begin_forecasts();
  }
  Sampler& sampler() { return sampler_.value(); }

  // Between pushes: the open windows of these keys, and their first rows.
  Sightings survey(std::span<Key* const> keys, KeyMap& resident, const Store& store, Time watermark,
                   Team& team, std::vector<Row>& firsts) {
    open_gates(keys, resident, team);
    Sightings seen;
    for (Key* key : keys) {
      const LoanOfRows loan(*key);
      sampler().survey(query_.census(), *key, store, watermark, seen, firsts);
      key->sighted = key->progress.rows;
    }
    return seen;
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
  LiveGates gates_;
  std::shared_ptr<SkippedRows> skipped_;
  std::vector<Extent> ungated_;
  std::optional<Sampler> sampler_;
};

}  // namespace spectre
