#include "stream/rules/forecast/rule_sampling.hpp"

namespace spectre {
namespace {

// To go through more of a key's windows, on average, would cost as much as matching it.
constexpr double kWindowsToListPerKey = 2;
// Nominal nanoseconds, for turning a matcher to a key and opening its gates.
constexpr double kPerPick = 3000, kPerRowInView = 4;
constexpr size_t kLeastPicksToShare = 64;

// Workers share the pools, each of which has its own sampler and matchers.
template <class Visit>
void by_pool(std::vector<Pick>& picks, Team& team, Visit visit) {
  std::ranges::stable_sort(picks, {}, &Pick::pool);
  std::vector<std::span<const Pick>> turns;
  for (auto first = picks.begin(); first != picks.end(); first += turns.back().size())
    turns.emplace_back(first, std::ranges::upper_bound(picks, first->pool, {}, &Pick::pool));
  Team alone(1, team.interrupt());
  (picks.size() < kLeastPicksToShare ? alone : team).for_each(turns.size(), [&](size_t turn, int) {
    std::ranges::for_each(turns[turn], visit);
  });
}

}  // namespace

void RuleSampling::begin(const Samplers& samplers) {
  samplers_.clear();
  for (const PoolTrigger& pool : pool_set_.triggers().pools())
    pool_set_.matchers_of(pool.number).sampler = samplers_.emplace_back(samplers.at(pool.number));
}

// The odds rest on the past alone, and so favour no outcome.
const Odds* RuleSampling::odds_of(const Matching::Push& push) {
  if (samplers_.empty() || push.watermark == kEndOfTime) return nullptr;
  const auto keys = static_cast<double>(std::max<size_t>(1, push.resident.size()));
  const double windows_per_key = static_cast<double>(push.held.windows) / keys;
  odds_.triggers = &pool_set_.triggers();
  odds_.store = &push.store;
  odds_.watermark = push.watermark;
  odds_.of_pool.clear();
  for (const auto& sampler : samplers_) odds_.of_pool.push_back(sampler->chance());
  odds_.of_key = std::min(std::ranges::max(odds_.of_pool),
                          kWindowsToListPerKey / std::max(kWindowsToListPerKey, windows_per_key));
  for (double& chance : odds_.of_pool) chance = std::min(1.0, chance / odds_.of_key);
  return &odds_;
}

Census* RuleSampling::census_of(const Pick& pick, const CallContext& context) {
  const Number pool = odds_.triggers->pools()[pick.pool].number;
  const Call call{pick.key, pick.from, {.state = nullptr, .pool = pool}};
  return pool_set_.matchers_of(pool).census_of(call, context);
}

void RuleSampling::sample(const Pick& pick, const CallContext& context) {
  Sampler& sampler = *samplers_[pick.pool];
  const Key& key = *pick.key;
  Sampler::News news{{pick.first_new, key.progress.rows},
                     key.sampled_until,
                     context.watermark,
                     odds_.of_key * odds_.of_pool[pick.pool]};
  // The pool's balance may have fallen since the odds were set.
  if (const double now = sampler.chance(); now < news.chance) {
    const int64_t arrival = context.store.arrival(key.partition().end - 1);
    if (!Sampler::is_picked(now / news.chance, arrival, context.watermark, ~pick.pool)) return;
    news.chance = now;
  }
  Census* const census = census_of(pick, context);
  sampler.spend(kPerPick + kPerRowInView * static_cast<double>(key.progress.rows - pick.from));
  if (!census) return sampler.earn(news);
  const KeyRows& rows = census->rows();
  news.rows = {std::max(rows.kept, key.placed(pick.first_new) - rows.base), rows.partition.end};
  sampler.sample(*census, news);
}

void RuleSampling::sample(std::span<const std::vector<Pick>> picked, const Matching::Push& push) {
  const CallContext context{
      pool_set_.plan(), push.store, push.watermark, false, push.effort.team.interrupt(), nullptr};
  std::vector<Pick> picks;
  for (const std::vector<Pick>& each : picked) picks.insert(picks.end(), each.begin(), each.end());
  by_pool(picks, push.effort.team, [&](const Pick& pick) { sample(pick, context); });
  for (Key* key : push.touched.all()) key->sampled_until = push.watermark;
}

std::vector<Survey> RuleSampling::survey(const Matching::Standing& standing) {
  const CallContext context{pool_set_.plan(),          standing.store, standing.watermark, false,
                            standing.team.interrupt(), nullptr};
  odds_ = {&pool_set_.triggers(), &standing.store, standing.watermark, 1,
           std::vector<double>(samplers_.size(), 1)};
  std::vector<Pick> picks;
  Picker picker;
  picker.begin(&odds_, picks);
  for (Key* key : standing.busy) picker.pick(*key, key->progress.rows, {});

  std::vector<Survey> found;
  std::vector<size_t> firsts;
  for (size_t pool = 0; pool < samplers_.size(); ++pool) {
    firsts.push_back(found.size());
    for (size_t rule = 0; rule < samplers_[pool]->rules(); ++rule)
      found.push_back({odds_.triggers->pools()[pool].number, int(rule), &standing.store});
  }
  by_pool(picks, standing.team, [&](const Pick& pick) {
    if (Census* census = census_of(pick, context)) {
      samplers_[pick.pool]->survey(*census, standing.watermark,
                                   std::span(found).subspan(firsts[pick.pool]));
    }
  });
  return found;
}

void RuleSampling::commit() {
  for (const auto& sampler : samplers_) sampler->commit();
}

void RuleSampling::roll_back() {
  for (const auto& sampler : samplers_) sampler->roll_back();
}

}  // namespace spectre
