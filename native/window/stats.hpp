// What a run counts.
#pragma once

#include <algorithm>
#include <cstdint>

namespace spectre {

struct Stats {
  int64_t windows = 0;
  int64_t matches = 0;
  int64_t groups_created = 0;
  int64_t groups_completed = 0;
  int64_t steps = 0;  // Of the work that counted.

  int64_t versions_created = 0;
  int64_t versions_dropped = 0;
  int64_t rollbacks = 0;
  int64_t max_tree_size = 0;
  int64_t commits_under_completion = 0;
  int64_t commits_under_abandon = 0;
  int64_t cycles = 0;         // Of tree upkeep and scheduling.
  int64_t upkeep_visits = 0;  // The nodes and words that those cycles touched.
  double upkeep_seconds = 0;
  double survival_sum = 0;  // Over the cycles, of the survival probabilities of the top k.
  double simulated_seconds = 0;
  double tree_seconds = 0;     // For which the tree ran.
  double version_seconds = 0;  // That its workers spent on versions ...
  double dropped_seconds = 0;  // ... and on those that were dropped.

  // By name, so that summing and exporting need no list of their own.
  template <class Visit>
  static void for_each_field(Visit visit) {
    visit("windows", &Stats::windows);
    visit("matches", &Stats::matches);
    visit("groups_created", &Stats::groups_created);
    visit("groups_completed", &Stats::groups_completed);
    visit("steps", &Stats::steps);
    visit("versions_created", &Stats::versions_created);
    visit("versions_dropped", &Stats::versions_dropped);
    visit("rollbacks", &Stats::rollbacks);
    visit("max_tree_size", &Stats::max_tree_size);
    visit("commits_under_completion", &Stats::commits_under_completion);
    visit("commits_under_abandon", &Stats::commits_under_abandon);
    visit("cycles", &Stats::cycles);
    visit("upkeep_visits", &Stats::upkeep_visits);
    visit("upkeep_seconds", &Stats::upkeep_seconds);
    visit("survival_sum", &Stats::survival_sum);
    visit("simulated_seconds", &Stats::simulated_seconds);
    visit("tree_seconds", &Stats::tree_seconds);
    visit("version_seconds", &Stats::version_seconds);
    visit("dropped_seconds", &Stats::dropped_seconds);
  }

  void add(const Stats& other) {
    const int64_t largest = std::max(max_tree_size, other.max_tree_size);
    for_each_field([&](const char*, auto field) { this->*field += other.*field; });
    max_tree_size = largest;
  }
};

}  // namespace spectre
