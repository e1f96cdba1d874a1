#include "stream/matching/live_query.hpp"

#include <utility>

namespace spectre {
namespace {

// Fewer rows are not worth waking a thread for.
constexpr int64_t kRowsPerTask = 1 << 13;
constexpr int64_t kLeastRowsToSpeculate = 1 << 16;
constexpr int64_t kRowsPerKey = 16;  // What turning to a key costs.
// Up to here, a window that is evaluated often is suspended even if it is cheap.
constexpr int64_t kSpareBytes = 64 << 20;

Prepared prepare(const Plan& plan, Input& input, Accelerators accelerators, Interrupt& interrupt) {
  Team team(1, interrupt);
  return {plan, input, accelerators, team};
}

}  // namespace

Input empty_input(const StreamPlan& plan, Accelerators accelerators, Interrupt& interrupt) {
  Table table;
  table.open = true;
  if (plan.plan.skips_errors) table.skipped = std::make_shared<SkippedRows>();
  for (const Kind kind : plan.kinds) table.columns.emplace_back(kind);
  Team team(1, interrupt);
  return {plan.plan, demands_of(plan.plan), std::move(table), select_kernels(accelerators.vector),
          team};
}

LiveQuery::LiveQuery(const StreamPlan& plan, Input& input, ConsumedSet& consumed,
                     Accelerators accelerators, Interrupt& interrupt)
    : prepared_(prepare(plan.plan, input, accelerators, interrupt)),
      conditions_(prepared_),
      measures_(prepared_.compile(plan.plan.measures, Shape::Gather)),
      context_{plan, prepared_, measures_, consumed, interrupt, experience_} {}

void LiveQuery::follow_gates() {
  prepared_.follow_gates();
  dismiss_workers();
}

KeyWorker& LiveQuery::worker(size_t number) {
  while (workers_.size() <= number) workers_.emplace_back(context_);
  return workers_[number];
}

OutputBatch LiveQuery::take_output(size_t number) {
  const bool has_any = number < workers_.size() && !workers_[number].writer().is_empty();
  return has_any ? workers_[number].writer().take() : OutputBatch();
}

LiveQuery::Tasks LiveQuery::plan_tasks(const TouchedKeys& keys, const Effort& effort) {
  const int workers = effort.team.size();
  const bool chooses = effort.strategy == Strategy::Auto && workers > 1;
  const int64_t share = std::max(kRowsPerTask, keys.rows_added() / (8 * workers));
  const auto is_hot = [&](int64_t added) {
    if (effort.skips) return false;  // A version that is dropped must not report errors.
    if (effort.strategy == Strategy::Speculative) return added > 0;
    return chooses && added >= kLeastRowsToSpeculate && added * workers > keys.rows_added() * 5 / 4;
  };
  Tasks tasks;
  const auto cut = [&] {
    if (tasks.others.size() == tasks.cuts.back()) return false;
    tasks.cuts.push_back(tasks.others.size());
    return true;
  };
  int64_t load = 0;
  for (Key* key : keys.all()) {
    if (key->progress.rows == 0) continue;
    const int64_t added = key->progress.rows - keys.rows_before(*key);
    (is_hot(added) ? tasks.hot : tasks.others).push_back(key);
    load += added + kRowsPerKey;
    if (chooses && load >= share && cut()) load = 0;
  }
  cut();
  return tasks;
}

std::vector<OutputBatch> LiveQuery::evaluate(const TouchedKeys& keys, const Store& store,
                                             int64_t bytes, const Effort& effort) {
  const Tasks tasks = plan_tasks(keys, effort);
  worker(tasks.size() > 1 ? effort.team.size() - 1 : 0);
  for (KeyWorker& each : workers_) each.begin_push((kSpareBytes - bytes) / std::ssize(workers_));

  std::vector<OutputBatch> batches(tasks.size() + 1);
  effort.team.for_each(tasks.size(), [&](size_t task, int number) {
    const std::span own(tasks.others.begin() + tasks.cuts[task],
                        tasks.others.begin() + tasks.cuts[task + 1]);
    for_each_key(own, &store,
                 [&](Key& key) { workers_[number].advance(key, keys.rows_before(key), nullptr); });
    batches[task] = take_output(number);
  });
  if (tasks.size() > 1) {
    decision_ = {"parallel", effort.team.size(), "the partitions are independent"};
  }
  for (Key* key : tasks.hot) workers_[0].advance(*key, keys.rows_before(*key), &effort);
  if (!tasks.hot.empty() && workers_[0].decision) decision_ = *workers_[0].decision;
  batches.back() = take_output(0);
  std::erase_if(batches, [](const OutputBatch& batch) { return batch.rows.empty(); });
  return batches;
}

void LiveQuery::commit() {
  for (KeyWorker& each : workers_) {
    each.commit();
    stats_.add(std::exchange(each.stats, {}));
  }
}

void LiveQuery::roll_back() {
  for (KeyWorker& each : workers_) each.roll_back();
}

}  // namespace spectre
