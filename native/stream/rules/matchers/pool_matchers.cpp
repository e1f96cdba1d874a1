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
    if (!matcher)
      matcher = std::make_unique<PoolMatcher>(pool_, resources_.accelerators, resources_.interrupt);
    matcher->answer(call, context, at_work_);
    const bool is_long = !context.is_rehearsal && matcher->span() >= resources_.long_span;
    if (own || is_long) matcher->collect(pieces);
    if (is_long && !context.keying.plan.partition_by.empty()) offer(*call.key, matcher);
  }
  if (common) common->collect(pieces);
  common_ = std::move(common);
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
}

}  // namespace spectre
