#include "stream/rules/matchers/pool_matchers.hpp"

namespace spectre {

void PoolMatchers::answer(std::span<Call> calls, const CallContext& context,
                          std::vector<Piece>& pieces) {
  at_work_ = pool_.members[0].back().edition->number;
  std::unique_ptr<PoolMatcher> common = std::move(common_);  // An exception does away with it.
  for (Call& call : calls) {
    resources_.interrupt.check();
    std::unique_ptr<PoolMatcher> own = context.is_rehearsal ? nullptr : take_kept(*call.key);
    std::unique_ptr<PoolMatcher>& matcher = own ? own : common;
    if (!matcher) matcher = new_matcher();
    matcher->answer(call, context, context.is_rehearsal ? nullptr : sampler.get(), at_work_);
    const bool is_long = !context.is_rehearsal && matcher->span() >= resources_.long_span;
    if (own || is_long) matcher->collect(pieces);
    if (is_long && !context.keying.plan.partition_by.empty()) offer(*call.key, matcher);
  }
  if (common) common->collect(pieces);
  common_ = std::move(common);
}

Census* PoolMatchers::census_of(const Call& call, const CallContext& context) {
  std::unique_ptr<PoolMatcher> matcher = of_census_ ? std::move(of_census_) : new_matcher();
  try {
    Census* const census = matcher->census_of(call, context);
    of_census_ = std::move(matcher);
    return census;
  } catch (const DataError&) {  // The answer will meet it, or has no need to.
  } catch (const LimitError&) {
  }
  return nullptr;
}

std::unique_ptr<PoolMatcher> PoolMatchers::take_kept(const Key& key) {
  auto entry = kept_.extract(key.serial);
  if (!entry) return nullptr;
  resources_.spare_bytes += entry.mapped().bytes;
  return std::move(entry.mapped().matcher);
}

void PoolMatchers::offer(const Key& key, std::unique_ptr<PoolMatcher>& matcher) {
  const int64_t bytes = matcher->bytes();
  if (bytes > resources_.spare_bytes) return;
  resources_.spare_bytes -= bytes;
  kept_[key.serial] = {std::move(matcher), bytes};
}

void PoolMatchers::clear() {
  for (const auto& [serial, kept] : kept_) resources_.spare_bytes += kept.bytes;
  kept_.clear();
  common_.reset();
  of_census_.reset();
}

}  // namespace spectre
