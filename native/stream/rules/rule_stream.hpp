// A live stream whose rules may change between pushes.
//
// A change touches no key. What a key has of a pool that is gone is dropped when the key next has
// work, or by `tidy`, and a window finds its edition by its first row.
#pragma once

#include "stream/live_stream.hpp"
#include "stream/rules/usage.hpp"

namespace spectre {

class RuleStream {
 public:
  // `clock` is the first ORDER BY column of all rules, if they have any.
  RuleStream(std::vector<SortKey> clock, StreamOptions options, Accelerators accelerators,
             int64_t long_span);

  // For pushes and snapshots.
  LiveStream& stream() { return stream_; }

  // A new edition. `columns` has the stored column of each of the plan's inputs.
  std::shared_ptr<Edition> edition(Number number, Plan plan, bool windows_wait,
                                   std::vector<int> columns,
                                   std::vector<ResultColumn> result_columns,
                                   std::shared_ptr<Cost> cost) const;
  // Between pushes. One that is dropped and also among `pools` keeps its tracks.
  void change(std::vector<Pool> pools, std::span<const Number> dropped);

  // After `advance`.
  std::vector<Fault> take_faults();
  // Adds them to the costs of their rules, once they are sure to come out.
  void count_matches(std::span<const Piece> pieces) const;

  // Both take a pass over all keys. No repair will reach before `horizon`.
  void tidy(Time horizon);
  UsageByEdition usage() const;

 private:
  void check_times();

  LiveStream stream_;
  PoolResources resources_;
  std::map<Number, PoolSet> pool_sets_;  // By keying.
};

}  // namespace spectre
