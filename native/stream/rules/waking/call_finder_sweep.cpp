// Forgets the sleepers that have closed. Sweeps are spaced so that they cost a constant for each.
//
// But forecasts need a key soon after a sleeper closes, or failures would be sampled after matches.
#include "stream/rules/waking/call_finder.hpp"

namespace spectre {

void CallFinder::sweep_if_due() {
  if (!key_->tracks || key_->tracks->sleepers.places() == 0) return;
  const Sleepers& sleepers = key_->tracks->sleepers;
  const bool is_due = sleepers.alarm() <= context_->watermark || sleepers.sweep_at() <= fresh_.end;
  if (is_due || sleepers.size() == 0) sweep();
}

void CallFinder::sweep(const Sleeper* added) {
  Sleepers& sleepers = key_->tracks->sleepers;
  const Time watermark = context_->watermark;
  Time all_closed = kStartOfTime, one_overdue = kEndOfTime;
  Row frontier = fresh_.end;
  swept_.clear();
  const auto keep = [&](Sleeper sleeper) {
    const Trigger* trigger = triggers_->trigger(sleeper.edition);
    if (!trigger || watermark == kEndOfTime) return;
    const Lifespan& lifespan = trigger->lifespan;
    const auto has_closed = [&](Row first) {
      return lifespan.is_timed() ? lifespan.closing_after(time_at(first)) <= watermark
                                 : lifespan.end_by_count(first) <= fresh_.end;
    };
    if (has_closed(sleeper.last)) return;
    sleeper.first = end_of_prefix({sleeper.first, sleeper.last}, has_closed);
    if (lifespan.is_timed()) {
      all_closed = std::max(all_closed, lifespan.closing_after(time_at(sleeper.last)));
      if (picker.is_on()) one_overdue = std::min(one_overdue, overdue_at(*trigger, sleeper.last));
    }
    frontier = std::min(frontier, sleeper.first);
    swept_.push_back(sleeper);
  };
  sleepers.for_each(keep);
  if (added) keep(*added);
  const Row next_sweep = fresh_.end + std::max<int64_t>(4, (fresh_.end - frontier) / 4);
  const bool is_prompt = picker.is_on() || all_closed == kStartOfTime;
  journal.replace(sleepers, {swept_, is_prompt ? one_overdue : all_closed, next_sweep});
}

Time CallFinder::overdue_at(const Trigger& trigger, Row first) const {
  const Time opened = time_at(first), closing = trigger.lifespan.closing_after(opened);
  if (opened == kStartOfTime || closing == kEndOfTime) return closing;
  if (context_->keying.has_real_clock())
    return time_of(real_of(closing) + kSlackOfRules * (real_of(closing) - real_of(opened)));
  const auto slack = static_cast<Time>(kSlackOfRules * static_cast<double>(closing - opened));
  return closing < kEndOfTime - slack ? closing + slack : closing;
}

// For a window whose first row is `first`.
bool CallFinder::ends_before(const Trigger& trigger, Row first, Row row) const {
  return trigger.lifespan.is_timed()
             ? trigger.lifespan.closing_after(time_at(first)) <= time_at(row)
             : trigger.lifespan.end_by_count(first) <= row;
}

}  // namespace spectre
