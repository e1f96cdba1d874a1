#include "stream/rules/desks/desks.hpp"

namespace spectre {

void Desks::answer(std::span<Call> calls, const Occasion& occasion, std::vector<Piece>& pieces) {
  at_work_ = pool_.members[0].back().edition->number;
  std::unique_ptr<Desk> common = std::move(common_);  // An exception does away with it.
  for (Call& call : calls) {
    office_.interrupt.check();
    std::unique_ptr<Desk> own = occasion.is_rehearsal ? nullptr : take_kept(*call.key);
    std::unique_ptr<Desk>& desk = own ? own : common;
    if (!desk) desk = std::make_unique<Desk>(pool_, office_.accelerators, office_.interrupt);
    desk->answer(call, occasion, at_work_);
    const bool is_long = !occasion.is_rehearsal && desk->span() >= office_.long_span;
    if (own || is_long) desk->collect(pieces);
    if (is_long && !occasion.keying.plan.partition_by.empty()) offer(*call.key, desk);
  }
  if (common) common->collect(pieces);
  common_ = std::move(common);
}

std::unique_ptr<Desk> Desks::take_kept(const Key& key) {
  auto entry = kept_.extract(key.serial);
  if (!entry) return nullptr;
  office_.spare_bytes += entry.mapped().bytes;
  return std::move(entry.mapped().desk);
}

void Desks::offer(const Key& key, std::unique_ptr<Desk>& desk) {
  const int64_t bytes = desk->bytes();
  if (bytes > office_.spare_bytes) return;
  office_.spare_bytes -= bytes;
  kept_[key.serial] = {std::move(desk), bytes};
}

void Desks::clear() {
  for (const auto& [serial, kept] : kept_) office_.spare_bytes += kept.bytes;
  kept_.clear();
  common_.reset();
}

}  // namespace spectre
