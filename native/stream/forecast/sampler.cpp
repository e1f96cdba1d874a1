#include "stream/forecast/sampler.hpp"

#include <cmath>

#include "stream/storage/row_order.hpp"
#include "support/interner.hpp"

namespace spectre {
namespace {

// With little work to spare, more windows tell more than the same ones more often.
constexpr double kMostMomentsPerWindow = 10, kFewestMomentsPerWindow = 3;
constexpr double kMomentsPerStretch = 48;  // They are taken or left together.
// Nominal nanoseconds, of the stream and of forecasts. A clock would make the model differ by run.
constexpr double kShareOfStream = 0.05;
constexpr double kPerRow = 10, kPerKeyedRow = 120, kPerWindow = 400, kPerKey = 300;
constexpr double kPerEvaluation = 300, kPerStep = 10, kPerSighting = 900;

double uniform(uint64_t& state) {
  state = mix(mix(state, 1), state >> 29);
  return static_cast<double>(state >> 11) * 0x1p-53;
}

// Snapshots keep these codes, so they must never change.
uint64_t code_of(std::string_view bytes) {
  uint64_t code = 0xCBF29CE484222325;
  for (const char byte : bytes) code = (code ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return code;
}

std::pair<uint64_t, uint64_t> codes_of(const Value& value) {
  constexpr uint64_t kNull = 1, kHalfOctave = kAll << 51;
  if (value.null()) return {kNull, kNull};
  if (value.kind == Kind::Text) return {code_of(value.text), 0};
  const double number = value.kind == Kind::Float  ? value.real + 0.0
                        : value.kind == Kind::Bool ? value.boolean
                        : value.kind == Kind::Int  ? static_cast<double>(value.integer)
                                                   : static_cast<double>(value.wide);
  return {std::bit_cast<uint64_t>(number), std::bit_cast<uint64_t>(number) & kHalfOctave};
}

}  // namespace

void Sampler::sample(Census& census, Key& key, Row first_new, const Store& store, Time watermark,
                     const std::function<void()>& before_looking) {
  const Extent fresh{key.placed(first_new), key.partition().end};
  const Time counted = std::exchange(key.sampled_until, watermark);
  if (key.progress.rows == 0 || watermark == kEndOfTime) return;
  double& balance = log_.balance;
  const double per_row = census.is_keyed() ? kPerKeyedRow : kPerRow;
  const auto earn = [&](Extent rows) {
    const double cost = per_row * rows.size() + kPerWindow * census.count_starts(rows);
    balance = std::min(kMostBalance, balance + kShareOfStream * cost);
  };
  balance += kShareOfStream * kPerKey;
  uint64_t random = mix(store.arrival(fresh.end - 1), static_cast<uint64_t>(watermark));
  const auto share = [&] { return std::clamp(1.25 * balance / kMostBalance, 0.0, 1.0); };
  const auto moments = [&] {
    return std::max(kFewestMomentsPerWindow, kMostMomentsPerWindow * share());
  };
  const auto is_taken = [&] {
    return uniform(random) * moments() < kMostMomentsPerWindow * share();
  };
  // Most keys get a few rows, and are best left before anything is worked out.
  const bool is_one_stretch = fresh.size() < kMomentsPerStretch;
  if ((is_one_stretch && !is_taken()) || !census.enter(key, store)) return earn(fresh);
  before_looking();

  const bool is_timed = census.is_timed();
  const auto place_of = [&](Row row) {
    return is_timed ? census.time_of(row) : double(row - fresh.begin);
  };
  const auto first_after = [&](double place) {
    return end_of_prefix({key.placed(key.kept), fresh.end},
                         [&](Row row) { return place_of(row) <= place; });
  };
  double from = is_timed ? census.since_first(counted) : 0;
  if (is_timed && first_new > key.kept) from = std::max(from, place_of(fresh.begin - 1));
  from = std::max(from, place_of(census.next_window()));
  const double to = is_timed ? census.since_first(watermark) : static_cast<double>(fresh.size());
  const double length = census.length();
  const auto step_now = [&] {
    return is_timed ? (length > 0 ? length : to - from) / moments()
                    : std::max(1.0, length / moments());
  };
  double step = step_now();
  Row paid_until = fresh.begin;
  for (double at = from + uniform(random) * step; at < to && at + step > at && std::isfinite(to);) {
    step = step_now();
    const double end = std::min(to, at + kMomentsPerStretch * step);
    const bool takes = is_one_stretch || is_taken();
    // The windows of that much earlier are closed, and what they consumed matters little.
    if (takes && length > 0) census.skip_to(first_after(at - 2 * length));
    for (; takes && at < end && census.next_window() < fresh.end; at += step) {
      at += step * std::max(0.0, std::ceil((place_of(census.next_window()) - at) / step));
      if (at >= end) break;
      const Row horizon = first_after(at);
      const std::span<const Census::Seen> seen = census.look({horizon, at}, false);
      note(seen, store, horizon - 1, log_.sightings);
      key.sighted = std::max(key.sighted, horizon - key.origin);
      const Census::Work work = census.take_work();
      balance -= kPerEvaluation * work.windows + kPerStep * work.steps + kPerSighting * seen.size();
    }
    if (takes && census.next_window() == fresh.end) break;
    if (!takes) {  // Up to the next row, at least, since a gap may be many stretches long.
      const Row next = first_after(at);
      const double gap = next < fresh.end ? place_of(next) - 2 * length - at : 0;
      at += step * std::max(kMomentsPerStretch, std::floor(gap / step));
      if (next == fresh.end && at - place_of(next - 1) > 2 * length && length > 0) break;
    }
    const Row reached = std::max(paid_until, first_after(at));
    earn({std::exchange(paid_until, reached), reached});
  }
  earn({paid_until, fresh.end});
  balance -= kPerKey;
}

void Sampler::survey(Census& census, const Key& key, const Store& store, Time watermark,
                     Sightings& out, std::vector<Row>& firsts) const {
  if (!census.enter(key, store)) return;
  const Row end = key.partition().end;
  const double now =
      census.is_timed() ? std::max(census.since_first(watermark), census.time_of(end - 1)) : 0;
  const std::span<const Census::Seen> seen = census.look({end, now}, true);
  note(seen, store, end - 1, out);
  for (const Census::Seen& each : seen) firsts.push_back(each.first);
  census.take_work();
}

void Sampler::note(std::span<const Census::Seen> seen, const Store& store, Row latest,
                   Sightings& out) const {
  for (const Census::Seen& each : seen) {
    out.all.push_back(each.sighting);
    for (const int column : columns_) {
      const auto [exact, coarse] = codes_of(store[column].at(latest));
      out.codes.insert(out.codes.end(), {exact, coarse});
    }
  }
}

void Sampler::roll_back() {
  log_.sightings.truncate(committed_.sightings, columns_.size());
  log_.matches.resize(committed_.matches);
  log_.balance = committed_.balance;
}

Sampler::Log Sampler::take() {
  committed_.sightings = committed_.matches = 0;
  return std::exchange(log_, {{}, {}, log_.balance});
}

}  // namespace spectre
