#include "stream/rules/desks/desk.hpp"

namespace spectre {
namespace {

constexpr int64_t kLeastRowsOfDesk = 1 << 10;

}  // namespace

Desk::Desk(const Pool& pool, Accelerators accelerators, Interrupt& interrupt) : pool_(pool) {
  for (const std::vector<Term>& terms : pool.members) {
    members_.emplace_back(terms, spread_, accelerators, interrupt);
  }
  pool.for_each_term([&](const Term& term) {
    lookback_ = std::max(lookback_, term.edition->plan.lookback);
    consumes_ |= term.edition->plan.plan.consumes;
  });
}

void Desk::answer(Call& call, const Occasion& occasion, Number& at_work) {
  const Key& key = *call.key;
  const Track* track = key.tracks ? key.tracks->find(pool_.number) : nullptr;
  const PoolState* state = track ? track->state.get() : nullptr;
  spread_.is_lasting = std::exchange(state_, nullptr).get() == state && state &&
                       !occasion.is_rehearsal && moves_ == key.moves &&
                       key.partition().end <= spread_.base + spread_.capacity;
  span_ = 0;
  // If the pool started before the stored rows, none of its windows can tell just where.
  const Row start = state ? state->begin : pool_.start.row_in(occasion.keying, occasion.store, key);
  begin_ = state || start > key.kept ? start : 0;
  if (begin_ == key.progress.rows) return;

  const Row from = std::max<Row>(0, call.from - begin_);
  spread_.store = &occasion.store;
  spread_.watermark = occasion.watermark;
  spread_.rows = key.progress.rows - begin_;
  spread_.first_new = state ? state->members[0].rows : from;
  for (Member& member : members_) {
    for (Seat& seat : member.seats()) {
      const Extent owned = seat.term().rows_in(occasion.keying, occasion.store, key);
      seat.begin({owned.begin - begin_, owned.end - begin_});
    }
    if (spread_.is_lasting) member.skip_to(from);
  }
  if (!spread_.is_lasting) take_up(key, state, from);
  take_turns(at_work);
  call.track = track_on(key, occasion);
  if (!occasion.is_rehearsal) state_ = call.track.state;
  moves_ = key.moves;
}

void Desk::take_up(const Key& key, const PoolState* state, Row from) {
  Row frontier = spread_.rows;
  for (size_t number = 0; Member& member : members_) {
    state ? member.take_up(state->members.at(number++)) : member.take_up({});
    member.skip_to(from);
    frontier = std::min(frontier, member.frontier());
  }
  const Row first = key.placed(std::max(key.kept, begin_ + frontier - lookback_));
  spread_.base = first_row(word_of(first));
  spread_.origin = key.placed(begin_) - spread_.base;
  const int64_t needed = key.partition().end - spread_.base;
  if (needed * 5 / 4 > spread_.capacity || 64 * needed + kLeastRowsOfDesk < spread_.capacity) {
    spread_.capacity = std::max(kLeastRowsOfDesk, first_row(words_for(2 * needed)));
    spread_.consumed = ConsumedSet(spread_.capacity);
  }
  if (!consumes_) return;
  for (Word word = 0; first_row(word) < spread_.capacity; ++word) {
    if (spread_.consumed[word] != 0) spread_.consumed.remove(word, kAll);
  }
  for (const Row row : state ? std::span(state->consumed) : std::span<const Row>()) {
    spread_.consumed.add(word_of(spread_.origin + row), bit_of(spread_.origin + row));
  }
}

// Windows go by their first rows, and then by the order of the rules. All wait for an open one.
void Desk::take_turns(Number& at_work) {
  for (;;) {
    const auto first = std::ranges::min_element(members_, {}, &Member::frontier);
    if (first->frontier() >= spread_.rows) return;
    Row before = kEndless;
    for (auto other = members_.begin(); other != members_.end(); ++other) {
      if (other != first) before = std::min(before, other->frontier() + (first < other));
    }
    first->advance(before, at_work);
    if (first->leader()) return;
  }
}

Track Desk::track_on(const Key& key, const Occasion& occasion) {
  Track track{.state = nullptr, .pool = pool_.number};
  const Time last_row =
      occasion.keying.options.clocked
          ? RowOrder(occasion.keying).time(occasion.store, key.partition().end - 1)
          : kStartOfTime;
  for (Member& member : members_) member.mark(track, begin_, last_row);
  if (!track.is_busy() && std::ranges::none_of(members_, &Member::has_counts)) return track;
  PoolState state{begin_, {}, {}};
  for (const Member& member : members_) {
    state.members.push_back(member.progress());
    // Windows that consume wait for each other, so no other seat has any.
    if (consumes_ && member.leader()) {
      state.consumed = consumed_rows(member.leader()->key(), spread_.consumed);
    }
  }
  track.state = std::make_shared<const PoolState>(std::move(state));
  span_ = track.is_open() ? key.progress.rows - track.frontier : 0;
  return track;
}

void Desk::collect(std::vector<Piece>& pieces) {
  for (Member& member : members_) {
    for (Seat& seat : member.seats()) seat.collect(pieces);
  }
}

int64_t Desk::bytes() const {
  int64_t total = 0;
  for (const Member& member : members_) {
    for (const Seat& seat : member.seats()) {
      const int64_t bitmaps = 2 * std::ssize(seat.plan().plan.conditions) + 2;
      total += 2 * Attempt::kBytes + bitmaps * spread_.capacity / 8 + seat.key().attempt_bytes +
               (seat.key().agenda ? seat.key().agenda->bytes() : 0);
    }
  }
  return total;
}

}  // namespace spectre
