#include "stream/forecast/sampler.hpp"

#include <cmath>

#include "support/interner.hpp"

namespace spectre {
namespace {

// With little work to spare, more windows tell more than the same ones more often.
constexpr double kMostMomentsPerWindow = 10, kFewestMomentsPerWindow = 3;
constexpr double kMomentsPerStretch = 48;  // They are taken or left together.
// Only keys that are picked earn, so some must be.
constexpr double kLeastChance = 1.0 / 256;
// Nominal nanoseconds, of the stream and of forecasts.
constexpr double kShareOfStream = 0.05;
constexpr double kPerWindow = 400, kPerKey = 300;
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

double Sampler::moments_per_window() const {
  return std::max(kFewestMomentsPerWindow, kMostMomentsPerWindow * share());
}

double Sampler::chance() const {
  return std::max(kLeastChance, kMostMomentsPerWindow * share() / moments_per_window());
}

bool Sampler::is_picked(double chance, int64_t arrival, Time watermark, uint64_t salt) {
  uint64_t random = mix(mix(arrival, static_cast<uint64_t>(watermark)), salt);
  return uniform(random) < chance;
}

// It stands for the keys that were not picked too.
void Sampler::add_to_balance(double stream_cost, double chance) {
  budget_.balance = std::min(budget_.most, budget_.balance + kShareOfStream * stream_cost / chance);
}

void Sampler::earn(const News& news) {
  add_to_balance(budget_.per_key + budget_.per_row * news.rows.size(), news.chance);
  budget_.balance -= kPerKey;
}

void Sampler::sample(Census& census, const News& news) {
  const KeyRows& rows = census.rows();
  const Extent fresh = news.rows;
  const bool is_timed = census.is_timed();
  const auto place_of = [&](Row row) {
    return is_timed ? census.time_of(row) : double(row - fresh.begin);
  };
  const auto first_after = [&](double place) {
    return end_of_prefix({rows.kept, fresh.end}, [&](Row row) { return place_of(row) <= place; });
  };
  Row paid_until = fresh.begin;
  const auto earn_until = [&](Row row) {
    const Extent passed{paid_until, std::max(paid_until, row)};
    paid_until = passed.end;
    add_to_balance(budget_.per_row * passed.size() + kPerWindow * census.count_starts(passed),
                   news.chance);
  };
  double from = is_timed ? census.since_first(news.since) : 0;
  if (is_timed && fresh.begin > rows.kept) from = std::max(from, place_of(fresh.begin - 1));
  from = std::max(from, place_of(census.next_window()));
  const double to = is_timed ? census.since_first(news.watermark) : double(fresh.size());
  const double length = census.length();
  const auto step_now = [&] {
    return is_timed ? (length > 0 ? length : to - from) / moments_per_window()
                    : std::max(1.0, length / moments_per_window());
  };
  uint64_t random = mix(rows.arrival(fresh.end - 1), static_cast<uint64_t>(news.watermark));
  double step = step_now();
  for (double at = from + uniform(random) * step; at < to && at + step > at && std::isfinite(to);) {
    step = step_now();
    const double end = std::min(to, at + kMomentsPerStretch * step);
    const bool takes = uniform(random) * news.chance < chance();
    // The windows of that much earlier are closed, and what they consumed matters little.
    if (takes && length > 0) census.skip_to(first_after(at - 2 * length));
    for (; takes && at < end && census.next_window() < fresh.end; at += step) {
      at += step * std::max(0.0, std::ceil((place_of(census.next_window()) - at) / step));
      if (at >= end) break;
      look(census, {first_after(at), at});
    }
    if (takes && census.next_window() == fresh.end) break;
    if (!takes) {  // Up to the next row, at least, since a gap may be many stretches long.
      const Row next = first_after(at);
      const double gap = next < fresh.end ? place_of(next) - 2 * length - at : 0;
      at += step * std::max(kMomentsPerStretch, std::floor(gap / step));
      if (next == fresh.end && at - place_of(next - 1) > 2 * length && length > 0) break;
    }
    earn_until(first_after(at));
  }
  earn_until(fresh.end);
  earn({{}, news.since, news.watermark, news.chance});
}

void Sampler::look(Census& census, Census::Moment moment) {
  for (const Census::Seen& each : census.look(moment, false)) {
    if (!each.sighting) continue;
    note(*each.sighting, census.rows(), moment.horizon - 1, logs_[each.rule].sightings);
    budget_.balance -= kPerSighting;
  }
  const Census::Work work = census.take_work();
  budget_.balance -= kPerEvaluation * work.windows + kPerStep * work.steps;
}

void Sampler::survey(Census& census, Time watermark, std::span<Survey> out) const {
  const KeyRows& rows = census.rows();
  const Row end = rows.partition.end;
  const double now =
      census.is_timed() ? std::max(census.since_first(watermark), census.time_of(end - 1)) : 0;
  for (const Census::Seen& each : census.look({end, now}, true)) {
    Survey& own = out[each.rule];
    if (!each.sighting) {
      own.unbound.push_back(rows.name_of(each.id));
      continue;
    }
    note(*each.sighting, rows, end - 1, own.seen);
    own.firsts.push_back(rows.base + each.id.first);
  }
  census.take_work();
}

void Sampler::note(const Sighting& sighting, const KeyRows& rows, Row latest,
                   Sightings& out) const {
  out.all.push_back(sighting);
  for (const int column : columns_) {
    const auto [exact, coarse] = codes_of((*rows.store)[column].at(rows.base + latest));
    out.codes.insert(out.codes.end(), {exact, coarse});
  }
}

void Sampler::commit() {
  for (size_t rule = 0; rule < rules(); ++rule)
    marks_[rule] = {logs_[rule].sightings.all.size(), logs_[rule].matches.size()};
  committed_balance_ = budget_.balance;
}

void Sampler::roll_back() {
  for (size_t rule = 0; rule < rules(); ++rule) {
    logs_[rule].sightings.all.resize(marks_[rule].sightings);
    logs_[rule].sightings.codes.resize(2 * columns_.size() * marks_[rule].sightings);
    logs_[rule].matches.resize(marks_[rule].matches);
  }
  budget_.balance = committed_balance_;
}

size_t Sampler::logged() const {
  size_t total = 0;
  for (const Mark& mark : marks_) total += mark.sightings + mark.matches;
  return total;
}

Sampler::Log Sampler::take(int rule) {
  marks_.at(rule) = {};
  return std::exchange(logs_[rule], {});
}

}  // namespace spectre
