#include "stream/rules/pool_set.hpp"

namespace spectre {
namespace {

Plan arrangement_of(const Edition& edition) {
  Plan plan;
  for (const int input : edition.plan.plan.partition_by) {
    plan.partition_by.push_back(edition.columns[input]);
  }
  plan.order_by = edition.plan.plan.order_by;
  for (SortKey& key : plan.order_by) key.column = edition.columns[key.column];
  return plan;
}

}  // namespace

PoolSet::PoolSet(const Edition& model, const StreamOptions& options, PoolResources& resources)
    : plan_(arrangement_of(model), options),
      always_keeps_keys_(plan_.keeps_keys),
      resources_(resources) {}

void PoolSet::put(Pool pool) {
  const Number number = pool.number;
  drop(number);
  pools_.try_emplace(number, std::move(pool), resources_);
}

void PoolSet::reindex() {
  const std::vector<const Pool*> all = pools();
  triggers_.emplace(all, select_kernels(resources_.accelerators.vector));
  plan_.lookback = 1;
  plan_.keeps_keys = always_keeps_keys_;
  for (const Pool* pool : all) {
    pool->for_each_term([&](const Term& term) {
      plan_.lookback = std::max(plan_.lookback, term.edition->plan.lookback);
      plan_.keeps_keys |= term.edition->plan.looks_before_windows;
    });
  }
}

const Pool* PoolSet::find(Number pool) const {
  const auto found = pools_.find(pool);
  return found == pools_.end() ? nullptr : &found->second.pool;
}

std::vector<const Pool*> PoolSet::pools() const {
  std::vector<const Pool*> all;
  for (const auto& [number, entry] : pools_) all.push_back(&entry.pool);
  return all;
}

}  // namespace spectre
