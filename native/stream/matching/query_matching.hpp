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
        gates_(site.input),
        skipped_(site.input.table.skipped) {}

  const LiveQuery& query() const { return query_; }

  std::vector<Piece> evaluate(const Push& push) override {
    if (skipped_) skipped_->take();  // Rows may have moved since.
    open_gates(push);
    std::vector<Piece> pieces;
    for (OutputBatch& batch :
         query_.evaluate(push.touched, push.store, push.held.bytes, push.effort)) {
      pieces.push_back(fetch_result_columns(std::move(batch), push.store, result_columns_));
    }
    if (skipped_) push.effort.skips->add(*skipped_, push.store, 0);
    return pieces;
  }

  Time next_closing(const Key& key, Time watermark) override {
    return query_.next_closing(key, watermark);
  }
  void commit() override { query_.commit(); }
  void roll_back() override { query_.roll_back(); }
  void follow_table() override {
    if (gates_.follow_table()) query_.follow_gates();
  }
  void forget_rows() override { query_.dismiss_workers(); }

 private:
  void open_gates(const Push& push) {
    ungated_.clear();
    for (Key* key : push.touched.all()) {
      if (const Extent rows = key->ungated(plan_.lookahead); rows.size() > 0)
        ungated_.push_back(rows);
      key->gated = key->progress.rows;  // A rollback resets it.
    }
    const std::span<const RowMask> blocks = gates_.compute(ungated_, push.effort.team);
    if (query_.conditions().follow(blocks)) {
      push.resident.for_each(drop_attempts);
      query_.dismiss_workers();
    }
    const int64_t closing = push.watermark == kEndOfTime ? push.held.rows : 0;
    query_.conditions().expect(push.touched.rows_added() + closing, push.effort.team);
  }

  const StreamPlan& plan_;
  const std::vector<ResultColumn> result_columns_;
  LiveQuery query_;
  LiveGates gates_;
  std::shared_ptr<SkippedRows> skipped_;
  std::vector<Extent> ungated_;
};

}  // namespace spectre
