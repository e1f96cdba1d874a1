// What finds the matches among the keys of a live stream: one query, or a rule set.
#pragma once

#include "stream/forecast/sampler.hpp"
#include "stream/keys/row_space.hpp"
#include "stream/keys/touched_keys.hpp"
#include "stream/matching/key_worker.hpp"
#include "stream/result_columns.hpp"

namespace spectre {

class Matching {
 public:
  // The table of all keys, which is empty when this is given.
  struct Site {
    Input& input;
    ConsumedSet& consumed;
    bool is_scratch;
  };
  using Maker = std::function<std::unique_ptr<Matching>(const Site&)>;

  struct Push {
    const TouchedKeys& touched;
    KeyMap& resident;
    const Store& store;
    Weight held;  // Before it.
    Time watermark;
    const Effort& effort;
  };

  // Between pushes.
  struct Standing {
    std::span<Key* const> busy;
    KeyMap& resident;
    const Store& store;
    Time watermark;
    Team& team;
  };

  virtual ~Matching() = default;

  virtual std::vector<Piece> evaluate(const Push& push) = 0;
  // The watermark at which the key next has work, without a new row.
  virtual Time next_closing(const Key& key, Time watermark) = 0;
  virtual void commit() = 0;
  virtual void roll_back() = 0;

  // Between pushes.
  virtual void sample_with(const Samplers& samplers) = 0;
  virtual std::vector<Survey> survey(const Standing& standing) = 0;

  // The table may have been replaced.
  virtual void follow_table() {}
  // Nothing that was worked out from the rows may be used again.
  virtual void forget_rows() {}
};

// The errors of `work` name the rows of the store. Afterwards they count the stream's events.
template <class Work>
auto with_arrivals(const Store& store, Work work) {
  try {
    return work();
  } catch (DataError& error) {
    if (error.row != kNoRow) error.row = store.arrival(error.row);
    throw;
  } catch (LimitError& error) {
    if (error.row != kNoRow) error.row = store.arrival(error.row);
    throw;
  }
}

}  // namespace spectre
