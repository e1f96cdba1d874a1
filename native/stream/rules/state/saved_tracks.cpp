#include "stream/rules/state/saved_tracks.hpp"

namespace spectre {
namespace {

void save_track(const Track& track, Words& words) {
  const PoolState& state = *track.state;
  words.push_back(track.pool);
  save(track.alarm, words);
  words.insert(words.end(),
               {track.wakes_at, track.frontier, state.begin, std::ssize(state.members)});
  for (const Progress& member : state.members) save({member, {}}, true, words);
  words.push_back(std::ssize(state.consumed));
  words.insert(words.end(), state.consumed.begin(), state.consumed.end());
}

// Its undecided windows lie in `rows`.
Track read_track(WordReader& reader, Extent rows) {
  Track track{.state = nullptr, .pool = read_number(reader)};
  track.alarm = reader.time();
  track.wakes_at = reader.next(0, kEndless);
  track.frontier = reader.next(rows.begin, kEndless);
  PoolState state{reader.next(0, rows.end), {}, {}};
  const Extent own{std::min(track.frontier, rows.end) - state.begin, rows.end - state.begin};
  for (int64_t left = reader.next(1); left > 0; --left) {
    const Progress& member =
        state.members.emplace_back(reader.state({0, own.end}, 0, false, true).progress);
    if (member.frontier() < std::min(member.rows, own.begin)) {
      throw std::invalid_argument("a window begins before its track");
    }
  }
  for (int64_t left = reader.next(); left > 0; --left) {
    state.consumed.push_back(reader.next(own.begin, own.end - 1));
  }
  track.state = std::make_shared<const PoolState>(std::move(state));
  return track;
}

}  // namespace

Number read_number(WordReader& reader) {
  return static_cast<Number>(reader.next(1, std::numeric_limits<Number>::max()));
}

void save_with_tracks(const KeyState& state, Words& words) {
  static const Tracks kNone;
  const Tracks& tracks = state.tracks ? *state.tracks : kNone;
  save(state, false, words);
  save(tracks.sleepers.alarm(), words);
  words.insert(words.end(), {tracks.sleepers.sweep_at(), tracks.sleepers.size()});
  std::vector<Sleeper> sleepers;
  tracks.sleepers.for_each([&](const Sleeper& each) { sleepers.push_back(each); });
  std::ranges::sort(sleepers, {}, &Sleeper::edition);
  for (const auto [edition, stage, first, last] : sleepers) {
    words.insert(words.end(), {edition, stage, first, last});
  }
  words.push_back(std::ssize(tracks.busy()) + std::ssize(tracks.idle()));
  for (const Track& track : tracks.busy()) save_track(track, words);
  for (const Track& track : tracks.idle()) save_track(track, words);
}

KeyState read_with_tracks(WordReader& reader, Extent rows, Row kept) {
  KeyState state = reader.state(rows, kept, false, false);
  const Extent undecided{state.progress.frontier(), state.progress.rows};
  const Time alarm = reader.time();
  const Row sweep_at = reader.next(0, kEndless);
  std::vector<Sleeper> sleepers;
  for (int64_t left = reader.next(); left > 0; --left) {
    const Number edition = read_number(reader);
    const auto stage = static_cast<uint32_t>(reader.next(0, std::numeric_limits<int32_t>::max()));
    const Row first = reader.next(undecided.begin, undecided.end - 1);
    sleepers.push_back({edition, stage, first, reader.next(first, undecided.end - 1)});
  }
  Tracks tracks;
  tracks.sleepers = {sleepers, alarm, sweep_at};
  for (int64_t left = reader.next(); left > 0; --left)
    tracks.exchange(read_track(reader, undecided));
  if (!tracks.empty()) state.tracks = std::make_shared<const Tracks>(std::move(tracks));
  return state;
}

// The track is due at once, which works out its true marks.
KeyState as_track(KeyState state, Number pool) {
  const Progress progress{state.progress.rows, {state.progress.frontier(), 0}, 0, 0, {}};
  Tracks tracks;
  PoolState own{0, {std::move(state.progress)}, std::move(state.consumed)};
  tracks.exchange({kStartOfTime, 0, progress.frontier(),
                   std::make_shared<const PoolState>(std::move(own)), pool});
  return {progress, {}, state.watermark, std::make_shared<const Tracks>(std::move(tracks))};
}

}  // namespace spectre
