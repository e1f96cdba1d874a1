// The rules of a live stream, as the core runs them.
//
// An *edition* is a rule with one set of values; retuning adds one. A *pool* is what runs as one:
// the rules that consume from each other, or one that shares nothing.
#pragma once

#include "stream/keys/key.hpp"
#include "stream/result_columns.hpp"
#include "stream/storage/row_order.hpp"

namespace spectre {

// An update, as a place in the order of each key's rows.
struct Cut {
  Time watermark = kStartOfTime;
  int64_t arrived = 0;  // Events.

  // Whether an event had been released by then, or would have been, had it come in time.
  bool follows(const StreamPlan& keying, Time time, int64_t arrival) const {
    if (!keying.options.clocked) return arrival < arrived;
    return time < watermark || (RowOrder(keying).is_due(time, watermark) && arrival < arrived);
  }

  // The first of the key's stored rows that comes after it.
  Row row_in(const StreamPlan& keying, const Store& store, const Key& key) const {
    return end_of_prefix({key.kept, key.progress.rows}, [&](Row row) {
      const Row placed = key.placed(row);
      const Time time = keying.options.clocked ? RowOrder(keying).time(store, placed) : 0;
      return follows(keying, time, store.arrival(placed));
    });
  }
};

// What a rule has taken, in all of its editions.
struct Cost {
  int64_t evaluations = 0;
  int64_t matches = 0;
  double seconds = 0;
};

struct Edition {
  Number number;
  StreamPlan plan;
  std::vector<int> columns;  // The stored column of each of the plan's inputs.
  std::vector<ResultColumn> result_columns;
  std::shared_ptr<Cost> cost;
  std::vector<Mask> marks = {};  // By condition. See matchers/marked_gates.hpp.
};

// An edition has the windows whose first rows lie between two cuts.
struct Term {
  std::shared_ptr<Edition> edition;
  Cut since;
  std::optional<Cut> until;

  Extent rows_in(const StreamPlan& keying, const Store& store, const Key& key) const {
    return {since.row_in(keying, store, key),
            until ? until->row_in(keying, store, key) : key.progress.rows};
  }
};

struct Pool {
  Number number;
  Number keying;
  Cut start;                               // It sees no row from before.
  std::vector<std::vector<Term>> members;  // In the order of the set; the oldest edition first.

  template <class Visit>
  void for_each_term(Visit visit) const {
    for (const std::vector<Term>& terms : members) std::ranges::for_each(terms, visit);
  }
};

}  // namespace spectre
