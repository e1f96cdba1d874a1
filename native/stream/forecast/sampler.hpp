// Gathers what forecasts learn from: sightings of open windows at random moments, and their
// matches. There is one for a query, or for each pool of a rule set.
//
// Moments are spread evenly, over time or over rows, and are taken with a chance that does not
// depend on what happens in them. That chance falls until the work is a small share of the
// stream's.
#pragma once

#include <map>

#include "stream/forecast/census.hpp"

namespace spectre {

struct Sightings {
  std::vector<Sighting> all;
  // For each sighting and column, of the latest value: a code, and one that nearby numbers share.
  std::vector<uint64_t> codes;
};

// The windows of one rule that may yet give a match, as they stand.
struct Survey {
  Number pool;
  int rule;
  const Store* store = nullptr;
  Sightings seen = {};
  std::vector<Row> firsts = {};          // Of those, in the store.
  std::vector<WindowName> unbound = {};  // The others, which have no partial match.
};

class Sampler {
 public:
  // In nominal nanoseconds. A clock would make the model differ by run.
  struct Budget {
    double per_row, per_key;  // Its part of what the stream spends on each, in a push.
    double most;              // What it may spend beyond its share: at first, and after a change.
    double balance;
  };

  struct Log {
    Sightings sightings;
    std::vector<MatchOfWindow> matches;
  };

  // What has happened to a key since it last had its chance.
  struct News {
    Extent rows;
    Time since, watermark;
    double chance;  // With which it was picked.
  };

  // It goes by the latest values of these stored columns too.
  Sampler(std::vector<int> columns, size_t rules, Budget budget)
      : columns_(std::move(columns)), logs_(rules), marks_(rules), budget_(budget) {
    commit();
  }

  // That a key's news are worth a look.
  double chance() const;
  // Whether they get one. The draw depends on nothing but the arguments.
  static bool is_picked(double chance, int64_t arrival, Time watermark, uint64_t salt);
  // Before the key is evaluated on its new rows. The census has entered it.
  void sample(Census& census, const News& news);
  // Counts what the stream has spent on a key that was picked, whether or not it has windows.
  void earn(const News& news);
  void spend(double cost) { budget_.balance -= cost; }
  void add_match(int rule, MatchOfWindow match) { logs_[rule].matches.push_back(match); }
  // `out` is by rule.
  void survey(Census& census, Time watermark, std::span<Survey> out) const;

  void commit();
  void roll_back();

  // Between pushes.
  size_t rules() const { return logs_.size(); }
  size_t logged() const;
  Log take(int rule);
  double balance() const { return budget_.balance; }
  void refill() { committed_balance_ = budget_.balance = budget_.most; }

 private:
  struct Mark {
    size_t sightings = 0, matches = 0;
  };

  double share() const { return std::clamp(1.25 * budget_.balance / budget_.most, 0.0, 1.0); }
  double moments_per_window() const;
  void add_to_balance(double stream_cost, double chance);
  void look(Census& census, Census::Moment moment);
  void note(const Sighting& sighting, const KeyRows& rows, Row latest, Sightings& out) const;

  const std::vector<int> columns_;
  std::vector<Log> logs_;
  std::vector<Mark> marks_;  // Of the last commit.
  Budget budget_;
  double committed_balance_ = 0;
};

// By pool. That of a query is 0.
using Samplers = std::map<Number, std::shared_ptr<Sampler>>;

}  // namespace spectre
