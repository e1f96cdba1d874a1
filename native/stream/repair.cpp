#include "stream/repair.hpp"

namespace spectre {
namespace {

// The same state, had so many more rows come before its frontier.
KeyState shifted(KeyState state, int64_t rows, const Plan& plan) {
  state.progress.rows += rows;
  state.progress.next.first += rows;
  if (plan.rows == RowsPerMatch::AllWithUnmatched) state.progress.covered += rows;
  state.progress.open.shift(rows);
  for (Row& row : state.consumed) row += rows;
  return state;
}

}  // namespace

Repair::Repair(StreamPlan& plan, KeySet& keys, TextPool& texts, Accelerators accelerators,
               Interrupt& interrupt, const Matching::Maker& make_matching)
    : plan_(plan),
      order_(plan),
      keys_(keys),
      scratch_(plan, texts, accelerators, interrupt, make_matching, true) {}

void Repair::take(const Store& source, std::span<const Row> late) {
  for (const Row row : late) late_.push_back({&keys_.touch(source, row), row});
  std::ranges::stable_sort(late_, [&](const Late& a, const Late& b) {
    if (a.key != b.key) return a.key->turn < b.key->turn;
    return order_.compare(source, a.row, source, b.row) < 0;
  });
}

void Repair::rehearse(const Store& source, Time watermark, const Effort& effort,
                      std::vector<Piece>& pieces) {
  effort_ = &effort;
  pieces_ = &pieces;
  for (auto first = late_.begin(); first != late_.end();) {
    const auto end =
        std::find_if(first, late_.end(), [&](const Late& each) { return each.key != first->key; });
    revisions_.push_back(merge(*first->key, source, {first, end}));
    rerun(revisions_.back(), {first, end}, watermark);
    first = end;
  }
}

Repair::Revision Repair::merge(Key& key, const Store& source, std::span<Late> late) {
  const Store& own = keys_.store();
  for (Late& each : late) {
    if (plan_.options.clocked) each.time = order_.time(source, each.row);
    each.place = end_of_prefix({key.kept, key.progress.rows}, [&](Row row) {
      return order_.compare(own, key.placed(row), source, each.row) <= 0;
    });
  }
  const std::vector<KeyState>& all = key.history->states;
  const auto spoiled = std::partition_point(
      all.begin() + 1, all.end(), [&](const KeyState& state) { return !late[0].spoils(state); });
  const Row first = std::max(key.kept, spoiled[-1].progress.frontier() - plan_.lookback);
  Revision revision{key, static_cast<size_t>(spoiled - all.begin() - 1), first,
                    Store(plan_.kinds, key.progress.rows - first + std::ssize(late))};
  Row from = first, to = 0;
  const auto copy_until = [&](Row end) {
    revision.rows.copy(to, own, {key.placed(from), key.placed(end)});
    to += end - from;
    from = end;
  };
  for (const Late& each : late) {
    copy_until(each.place);
    revision.rows.copy(to++, source, {each.row, each.row + 1});
  }
  copy_until(key.progress.rows);
  return revision;
}

void Repair::step(Key& key, const Store& source, Extent rows, Time watermark, bool retracts) {
  scratch_.touch(key);
  key.incoming = rows.size();
  scratch_.make_room();
  scratch_.append(key, source, rows);
  for (Piece& piece : scratch_.advance(watermark, *effort_)) {
    pieces_->push_back(std::move(piece));
    pieces_->back().retracts = retracts;
  }
  scratch_.commit(kStartOfTime);
  rows_rerun_ += rows.size();
}

bool Repair::has_converged(const KeyState& now, const KeyState& old,
                           std::span<const Late> late) const {
  // The tracks of rules can differ, by when they were last looked at, and yet mean the same.
  if (plan_.options.serves_rules) return false;
  const int64_t added = std::ssize(late);
  if (now.progress.frontier() - plan_.lookback < late.back().place + added) return false;
  if (plan_.hops_in(WindowPlan::Measure::Events) && added % plan_.plan.window.hop.exact != 0) {
    return false;
  }
  const KeyState expected = shifted(old, added, plan_.plan);
  return now.progress == expected.progress && now.consumed == expected.consumed;
}

void Repair::rerun(Revision& revision, std::span<const Late> late, Time watermark) {
  const Key& real = revision.key;
  const std::vector<KeyState>& all = real.history->states;
  const KeyState& base = all[revision.base];
  std::vector<KeyState>& states = revision.states;
  states.assign(all.begin() + revision.base + 1, all.end());
  states.push_back(keys_.space().state_of(real));
  states.back().watermark = watermark;

  const Row first = revision.first;
  const auto restart = [&]() -> Key& {
    scratch_.clear();
    Key& key = scratch_.load(revision.rows, {0, base.progress.rows - first}, first, base);
    scratch_.commit(kStartOfTime);
    return key;
  };
  Key& revised = restart();
  KeyState reached;  // As it was before.
  bool converged = false;
  for (KeyState& state : states) {
    if (converged) {
      state = shifted(std::move(state), std::ssize(late), plan_.plan);
      continue;
    }
    reached = std::move(state);
    const auto spoils = [&](const Late& each) { return each.spoils(reached); };
    const Row end =
        reached.progress.rows + (std::ranges::partition_point(late, spoils) - late.begin());
    step(revised, revision.rows, {revised.progress.rows - first, end - first}, reached.watermark,
         false);
    state = scratch_.space().state_of(revised);
    state.watermark = reached.watermark;
    converged = has_converged(state, reached, late);
  }
  step(restart(), keys_.store(),
       {real.placed(base.progress.rows), real.placed(reached.progress.rows)}, reached.watermark,
       true);
  scratch_.clear();
}

void Repair::commit() {
  if (revisions_.empty()) return;
  keys_.forgo_rollback();
  for (Revision& each : revisions_) {
    each.key.incoming = each.states.back().progress.rows - each.key.progress.rows;
  }
  keys_.make_room();
  for (Revision& each : revisions_) {
    keys_.space().revise(each.key, each.first, each.rows, {0, each.rows.capacity()},
                         each.states.back());
    std::vector<KeyState>& all = each.key.history->states;
    all.resize(each.base + 1);
    std::move(each.states.begin(), each.states.end() - 1, std::back_inserter(all));
  }
  roll_back();
}

void Repair::roll_back() {
  scratch_.clear();
  late_.clear();
  revisions_.clear();
}

}  // namespace spectre
