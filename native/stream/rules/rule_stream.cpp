#include "stream/rules/rule_stream.hpp"

#include <set>

#include "stream/rules/live_rules.hpp"

namespace spectre {
namespace {

Plan ordered_by(std::vector<SortKey> keys) {
  Plan plan;
  plan.order_by = std::move(keys);
  return plan;
}

StreamOptions serving_rules(StreamOptions options) {
  options.serves_rules = true;
  return options;
}

}  // namespace

RuleStream::RuleStream(std::vector<SortKey> clock, StreamOptions options, Accelerators accelerators,
                       int64_t long_span)
    : stream_(ordered_by(std::move(clock)), serving_rules(std::move(options))),
      resources_{accelerators, stream_.interrupt(), long_span} {}

std::shared_ptr<Edition> RuleStream::edition(Number number, Plan plan, bool windows_wait,
                                             std::vector<int> columns,
                                             std::vector<ResultColumn> result_columns,
                                             std::shared_ptr<Cost> cost) const {
  const StreamOptions& common = stream_.plan().options;
  StreamOptions own{.stored = {},
                    .clocked = common.clocked,
                    .windows_wait = windows_wait,
                    .few_windows = common.few_windows};
  for (const int column : columns)
    own.stored.push_back({column, common.stored.at(column).kind, false});
  return std::make_shared<Edition>(Edition{number, StreamPlan(std::move(plan), std::move(own)),
                                           std::move(columns), std::move(result_columns),
                                           std::move(cost)});
}

void RuleStream::change(std::vector<Pool> pools, std::span<const Number> dropped) {
  std::set<Number> changed;
  for (auto& [keying, pool_set] : pool_sets_) {
    for (const Number pool : dropped) {
      if (pool_set.drop(pool)) changed.insert(keying);
    }
  }
  for (Pool& pool : pools) {
    const Edition& model = *pool.members.at(0).at(0).edition;
    const auto [entry, is_new] =
        pool_sets_.try_emplace(pool.keying, model, stream_.plan().options, resources_);
    PoolSet& pool_set = entry->second;
    if (is_new) {
      stream_.add_keying(pool.keying, pool_set.plan(), resources_.accelerators,
                         [&](const Matching::Site& site) {
                           return std::make_unique<LiveRules>(pool_set, site.is_scratch);
                         });
    }
    changed.insert(pool.keying);
    pool_set.put(std::move(pool));
  }
  for (const Number keying : changed) {
    if (!pool_sets_.at(keying).empty()) {
      pool_sets_.at(keying).reindex();
      continue;
    }
    stream_.keyings().erase(keying);
    pool_sets_.erase(keying);
  }
  if (!changed.empty()) check_times();
}

// A time that suits the finest unit, and the windows that hop most often, suits all.
void RuleStream::check_times() {
  const WindowPlan *finest = nullptr, *hopping = nullptr;
  for (const auto& [keying, pool_set] : pool_sets_) {
    for (const Pool* pool : pool_set.pools()) {
      pool->for_each_term([&](const Term& term) {
        const StreamPlan& plan = term.edition->plan;
        const WindowPlan& window = plan.plan.window;
        if (plan.plan.is_timed() && (!finest || window.scale > finest->scale)) finest = &window;
        if (!plan.hops_in(WindowPlan::Measure::Distance)) return;
        if (!hopping || window.hop.real < hopping->hop.real) hopping = &window;
      });
    }
  }
  std::vector<WindowPlan> windows;
  for (const WindowPlan* window : {finest, hopping}) {
    if (window) windows.push_back(*window);
  }
  stream_.check_times_for(std::move(windows));
}

std::vector<Fault> RuleStream::take_faults() {
  std::vector<Fault> all;
  for (auto& [keying, pool_set] : pool_sets_) {
    std::ranges::move(std::exchange(pool_set.faults, {}), std::back_inserter(all));
  }
  return all;
}

void RuleStream::count_matches(std::span<const Piece> pieces) const {
  for (const auto& [keying, pool_set] : pool_sets_) {
    for (const Piece& piece : pieces) {
      const Trigger* trigger = pool_set.triggers().trigger(piece.edition);
      if (trigger) trigger->cost->matches += piece.retracts ? -piece.matches : piece.matches;
    }
  }
}

void RuleStream::tidy(Time horizon) {
  for (const auto& [keying, pool_set] : pool_sets_) {
    const auto drop = [&own = pool_set](Key& key) { drop_orphans(own, key); };
    stream_.keyings().at(keying).keys.review(horizon, drop);
  }
}

UsageByEdition RuleStream::usage() const {
  UsageByEdition usage;
  for (const auto& [keying, pool_set] : pool_sets_) {
    add_usage(pool_set, stream_.keyings().at(keying).keys, stream_.bytes_per_row(), usage);
  }
  return usage;
}

}  // namespace spectre
