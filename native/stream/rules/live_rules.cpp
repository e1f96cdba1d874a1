#include "stream/rules/live_rules.hpp"

namespace spectre {
namespace {

// The index takes a task's rows at once. Fewer are not worth a thread, and more leave the cache.
constexpr int64_t kLeastRowsToSift = 1 << 11, kMostRowsToSift = 1 << 15;
constexpr int64_t kLeastCallsToShare = 128, kRowsPerCall = 64;

}  // namespace

std::vector<Piece> LiveRules::evaluate(const Push& push) {
  const CallContext context{
      pool_set_.plan(), push.store, push.watermark, is_rehearsal_, push.effort.team.interrupt(),
      push.effort.skips};
  find_calls(push, context);
  int64_t rows = 0;
  for (const Call& call : calls_) rows += call.key->progress.rows - call.from;
  const bool is_large = std::ssize(calls_) + rows / kRowsPerCall >= kLeastCallsToShare;
  Team alone(1, push.effort.team.interrupt());
  std::vector<Piece> pieces = answer_calls(context, is_large ? push.effort.team : alone);
  record_answers();
  return pieces;
}

void LiveRules::find_calls(const Push& push, const CallContext& context) {
  Team& team = push.effort.team;
  const std::span<Key* const> keys = push.touched.all();
  const int64_t share =
      std::clamp(push.touched.rows_added() / team.size() + 1, kLeastRowsToSift, kMostRowsToSift);
  std::vector<size_t> cuts{0};
  for (int64_t rows = 0; const Key* key : keys) {
    rows += key->progress.rows - push.touched.rows_before(*key);
    if (rows < share && key != keys.back()) continue;
    cuts.push_back(key->turn + 1);
    rows = 0;
  }
  std::vector<std::vector<Call>> found(cuts.size() - 1);
  while (std::ssize(call_finders_) < (found.size() > 1 ? team.size() : 1))
    call_finders_.emplace_back();
  const Odds* const odds = sampling_.odds_of(push);
  std::vector<std::vector<Pick>> picked(found.size());
  team.for_each(found.size(), [&](size_t task, int worker) {
    call_finders_[worker].picker.begin(odds, picked[task]);
    call_finders_[worker].find_calls(keys.subspan(cuts[task], cuts[task + 1] - cuts[task]),
                                     push.touched, pool_set_.triggers(), context, found[task]);
  });
  if (odds) sampling_.sample(picked, push);
  calls_.clear();
  for (const std::vector<Call>& each : found) calls_.insert(calls_.end(), each.begin(), each.end());
  std::ranges::stable_sort(calls_, {}, [](const Call& call) { return call.track.pool; });
}

std::vector<Piece> LiveRules::answer_calls(const CallContext& context, Team& team) {
  struct Turn {
    std::span<Call> calls;
    std::vector<Piece> pieces = {};
    std::optional<Fault> fault = {};
  };
  std::vector<Turn> turns;
  for (auto first = calls_.begin(); first != calls_.end(); first += turns.back().calls.size()) {
    const auto is_other = [&](const Call& call) { return call.track.pool != first->track.pool; };
    turns.push_back({{first, std::find_if(first, calls_.end(), is_other)}});
  }
  team.for_each(turns.size(), [&](size_t number, int) {
    Turn& turn = turns[number];
    PoolMatchers& matchers = pool_set_.matchers_of(turn.calls[0].track.pool);
    try {
      with_arrivals(context.store, [&] { matchers.answer(turn.calls, context, turn.pieces); });
    } catch (const DataError&) {
      turn.fault = {matchers.at_work(), std::current_exception()};
    } catch (const LimitError&) {
      turn.fault = {matchers.at_work(), std::current_exception()};
    }
  });
  std::vector<Piece> pieces;
  for (Turn& turn : turns) {
    if (turn.fault) pool_set_.faults.push_back(*turn.fault);
    std::ranges::move(turn.pieces, std::back_inserter(pieces));
  }
  return pieces;
}

void LiveRules::record_answers() {
  std::vector<Key*> changed;
  for (Call& call : calls_) {
    std::unique_ptr<Tracks>& tracks = call.key->tracks;
    if (!call.track.state && !(tracks && tracks->find(call.track.pool))) continue;
    if (!tracks) tracks = std::make_unique<Tracks>();
    journal_.put(*tracks, std::move(call.track));
    changed.push_back(call.key);
  }
  std::ranges::sort(changed);
  changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
  for (Key* key : changed) key->follow_tracks();
}

void LiveRules::commit() {
  journal_.commit();
  sampling_.commit();
  for (CallFinder& call_finder : call_finders_) call_finder.journal.commit();
}

// A pool matcher that has gone ahead will find that it has another state than the key.
void LiveRules::roll_back() {
  if (!is_rehearsal_) pool_set_.faults.clear();
  journal_.roll_back();
  sampling_.roll_back();
  for (CallFinder& call_finder : call_finders_) call_finder.journal.roll_back();
}

}  // namespace spectre
