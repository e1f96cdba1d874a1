#include "stream/rules/matchers/pool_matcher.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsOfPoolMatcher = 1 << 10;

}  // namespace

PoolMatcher::PoolMatcher(const Pool& pool, Accelerators accelerators, Interrupt& interrupt)
    : pool_(pool), interrupt_(interrupt) {
  for (const std::vector<Term>& terms : pool.members) {
    members_.emplace_back(terms, static_cast<int>(members_.size()), view_, accelerators, interrupt);
  }
  pool.for_each_term([&](const Term& term) {
    lookback_ = std::max(lookback_, term.edition->plan.lookback);
    consumes_ |= term.edition->plan.plan.consumes;
  });
}

void PoolMatcher::answer(Call& call, const CallContext& context, Sampler* sampler,
                         Number& at_work) {
  view_.sampler = sampler;
  if (!turn_to(call, context)) return;
  take_turns(at_work);
  call.track = track_on(*call.key, context);
  if (!context.is_rehearsal) state_ = call.track.state;
  moves_ = call.key->moves;
}

Census* PoolMatcher::census_of(const Call& call, const CallContext& context) {
  if (!turn_to(call, context)) return nullptr;
  const auto for_each_edition = [&](auto visit) {
    for (const RuleMatcher& member : members_) std::ranges::for_each(member.editions(), visit);
  };
  int64_t dismissals = 0;
  for (RuleMatcher& member : members_) member.stand_still();
  for_each_edition([&](const EditionMatcher& each) { dismissals += each.query().dismissals(); });
  if (std::exchange(census_serves_, dismissals) != dismissals) {
    census_.emplace(context.keying, view_.consumed, interrupt_);
    for_each_edition([&](const EditionMatcher& each) {
      census_->add_part(each.rule(), each.plan(), each.query().prepared());
    });
  }
  size_t part = 0;
  for_each_edition([&](const EditionMatcher& each) {
    census_->take_windows(part++, each.key(), each.owned().end);
  });
  const Row kept = std::max({Row{0}, view_.origin, call.key->placed(call.key->kept) - view_.base});
  const KeyRows rows{view_.store, view_.base, {view_.origin, view_.origin + view_.rows}, kept};
  return census_->enter(rows) ? &*census_ : nullptr;
}

// False if the pool has no row of that key.
bool PoolMatcher::turn_to(const Call& call, const CallContext& context) {
  const Key& key = *call.key;
  const Track* track = key.tracks ? key.tracks->find(pool_.number) : nullptr;
  const PoolState* state = track ? track->state.get() : nullptr;
  view_.is_lasting = std::exchange(state_, nullptr).get() == state && state &&
                     !context.is_rehearsal && moves_ == key.moves &&
                     key.partition().end <= view_.base + view_.capacity;
  span_ = 0;
  // If the pool started before the stored rows, none of its windows can tell just where.
  const Row start = state ? state->begin : pool_.start.row_in(context.keying, context.store, key);
  begin_ = state || start > key.kept ? start : 0;
  if (begin_ == key.progress.rows) return false;

  const Row from = std::max<Row>(0, call.from - begin_);
  view_.store = &context.store;
  view_.skips = context.skips;
  view_.watermark = context.watermark;
  view_.rows = key.progress.rows - begin_;
  view_.first_new = state ? state->members[0].rows : from;
  for (RuleMatcher& member : members_) {
    for (EditionMatcher& edition : member.editions()) {
      const Extent owned = edition.term().rows_in(context.keying, context.store, key);
      edition.begin({owned.begin - begin_, owned.end - begin_});
    }
    if (view_.is_lasting) member.skip_to(from);
  }
  if (!view_.is_lasting) take_up(key, state, from);
  return true;
}

void PoolMatcher::take_up(const Key& key, const PoolState* state, Row from) {
  Row frontier = view_.rows;
  for (size_t number = 0; RuleMatcher& member : members_) {
    state ? member.take_up(state->members.at(number++)) : member.take_up({});
    member.skip_to(from);
    frontier = std::min(frontier, member.frontier());
  }
  const Row first = key.placed(std::max(key.kept, begin_ + frontier - lookback_));
  view_.base = first_row(word_of(first));
  view_.origin = key.placed(begin_) - view_.base;
  const int64_t needed = key.partition().end - view_.base;
  if (needed * 5 / 4 > view_.capacity || 64 * needed + kLeastRowsOfPoolMatcher < view_.capacity) {
    view_.capacity = std::max(kLeastRowsOfPoolMatcher, first_row(words_for(2 * needed)));
    view_.consumed = ConsumedSet(view_.capacity);
  }
  if (!consumes_) return;
  for (Word word = 0; first_row(word) < view_.capacity; ++word) {
    if (view_.consumed[word] != 0) view_.consumed.remove(word, kAll);
  }
  for (const Row row : state ? std::span(state->consumed) : std::span<const Row>()) {
    view_.consumed.add(word_of(view_.origin + row), bit_of(view_.origin + row));
  }
}

// Windows go by their first rows, and then by the order of the rules. All wait for an open one.
void PoolMatcher::take_turns(Number& at_work) {
  for (;;) {
    const auto first = std::ranges::min_element(members_, {}, &RuleMatcher::frontier);
    if (first->frontier() >= view_.rows) return;
    Row before = kEndless;
    for (auto other = members_.begin(); other != members_.end(); ++other) {
      if (other != first) before = std::min(before, other->frontier() + (first < other));
    }
    first->advance(before, at_work);
    if (first->leader()) return;
  }
}

Track PoolMatcher::track_on(const Key& key, const CallContext& context) {
  Track track{.state = nullptr, .pool = pool_.number};
  const Time last_row = context.keying.options.clocked
                            ? RowOrder(context.keying).time(context.store, key.partition().end - 1)
                            : kStartOfTime;
  for (RuleMatcher& member : members_) member.mark(track, begin_, last_row);
  if (!track.is_busy() && std::ranges::none_of(members_, &RuleMatcher::has_counts)) return track;
  PoolState state{begin_, {}, {}};
  for (const RuleMatcher& member : members_) {
    state.members.push_back(member.progress());
    // Windows that consume wait for each other, so no other seat has any.
    if (consumes_ && member.leader()) {
      state.consumed = consumed_rows(member.leader()->key(), view_.consumed);
    }
  }
  track.state = std::make_shared<const PoolState>(std::move(state));
  span_ = track.is_open() ? key.progress.rows - track.frontier : 0;
  return track;
}

void PoolMatcher::collect(std::vector<Piece>& pieces) {
  for (RuleMatcher& member : members_) {
    for (EditionMatcher& edition : member.editions()) edition.collect(pieces);
  }
}

int64_t PoolMatcher::bytes() const {
  int64_t total = 0;
  for (const RuleMatcher& member : members_) {
    for (const EditionMatcher& edition : member.editions()) {
      const int64_t bitmaps = 2 * std::ssize(edition.plan().plan.conditions) + 2;
      total += 2 * Attempt::kBytes + bitmaps * view_.capacity / 8 + edition.key().attempt_bytes +
               (edition.key().agenda ? edition.key().agenda->bytes() : 0);
    }
  }
  return total;
}

}  // namespace spectre
