// Dates, times, timestamps and intervals to and from ISO 8601 text.
#include <string>

#include "expr/functions/civil.hpp"
#include "expr/functions/reader.hpp"

namespace spectre::functions {
namespace {

constexpr int64_t kNanosASecond = 1'000'000'000;

std::string padded(int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string date_text(int64_t days) {
  const Civil date = Civil::of(days);
  std::string text(date.year < 0, '-');
  text += padded(std::abs(date.year), 4);
  return text + "-" + padded(date.month, 2) + "-" + padded(date.day, 2);
}

// With as many decimal places as the unit has.
std::string clock_text(int64_t ticks, int64_t ticks_a_second) {
  const int64_t within_day = floor_mod(ticks, kSecondsADay * ticks_a_second);
  const int64_t seconds = within_day / ticks_a_second;
  const std::string text = padded(seconds / 3600, 2) + ":" + padded(seconds / 60 % 60, 2) + ":" +
                           padded(seconds % 60, 2);
  if (ticks_a_second == 1) return text;
  return text + "." + std::to_string(ticks_a_second + within_day % ticks_a_second).substr(1);
}

// The second argument of these is the ticks in a second.
Value format_timestamp(Args args, Arena& arena) {
  const int64_t ticks = args[0].integer, unit = args[1].integer;
  const int64_t days = floor_div(ticks, kSecondsADay * unit);
  return Value(arena.copy(date_text(days) + " " + clock_text(ticks, unit)));
}

Value format_interval(Args args, Arena& arena) {
  const int64_t ticks = args[0].integer, ticks_a_day = kSecondsADay * args[1].integer;
  std::string text = ticks < 0 ? "-" : "";
  text.append(std::to_string(std::abs(ticks / ticks_a_day))).append(" ");
  return Value(arena.copy(text + clock_text(std::abs(ticks % ticks_a_day), args[1].integer)));
}

std::optional<int64_t> read_days(Reader& reader) {
  const auto year = reader.take_number(4, 4);
  const int64_t month = reader.take("-") ? reader.take_number(1, 2).value_or(0) : 0;
  const int64_t day = reader.take("-") ? reader.take_number(1, 2).value_or(0) : 0;
  if (!year || month < 1 || month > 12) return std::nullopt;
  const Civil date{*year, month, day};
  if (date.day < 1 || date.day > date.days_in_month()) return std::nullopt;
  return date.days();
}

// In nanoseconds.
std::optional<int64_t> read_clock(Reader& reader) {
  const int64_t hour = reader.take_number(1, 2).value_or(99);
  const int64_t minute = reader.take(":") ? reader.take_number(2, 2).value_or(99) : 99;
  const int64_t second = reader.take(":") ? reader.take_number(2, 2).value_or(99) : 0;
  if (hour > 23 || minute > 59 || second > 59) return std::nullopt;
  int64_t nanos = ((hour * 60 + minute) * 60 + second) * kNanosASecond, place = kNanosASecond;
  if (reader.take(".")) {
    for (const char digit : reader.take_digits()) nanos += (digit - '0') * (place /= 10);
  }
  return nanos;
}

// The rest of the text, as seconds ahead of UTC.
std::optional<int64_t> read_offset(Reader& reader) {
  reader.take(" ");
  int64_t seconds = 0;
  if (const bool behind = reader.take("-"); behind || reader.take("+")) {
    const int64_t hours = reader.take_number(2, 2).value_or(99);
    const bool more = reader.take(":") || !reader.done();
    const int64_t minutes = more ? reader.take_number(2, 2).value_or(99) : 0;
    if (hours > 23 || minutes > 59) return std::nullopt;
    seconds = (behind ? -60 : 60) * (hours * 60 + minutes);
  } else if (!reader.take("z")) {
    reader.take("utc");
  }
  return reader.done() ? std::optional(seconds) : std::nullopt;
}

struct Moment {
  int64_t days;
  int64_t nanos;
  int64_t offset;
};

std::optional<Moment> read_moment(std::string_view text) {
  Reader reader(text);
  const std::optional<int64_t> days = read_days(reader);
  const std::optional<int64_t> nanos =
      reader.take(" ") || reader.take("t") ? read_clock(reader) : 0;
  const std::optional<int64_t> offset = read_offset(reader);
  if (!days || !nanos || !offset) return std::nullopt;
  return Moment{*days, *nanos, *offset};
}

int64_t nearest_tick(int64_t nanos, int64_t ticks_a_second) {
  const int64_t tick = kNanosASecond / ticks_a_second;
  return (nanos + tick / 2) / tick;
}

Value parse_date(Args args, Arena& arena) {
  const std::optional<Moment> moment = read_moment(args[0].text);
  return moment ? Value(moment->days) : unreadable(args[0].text, "a date", arena);
}

Value parse_timestamp(Args args, Arena& arena) {
  const std::optional<Moment> moment = read_moment(args[0].text);
  if (!moment) return unreadable(args[0].text, "a timestamp", arena);
  const Wide seconds = moment->days * kSecondsADay - moment->offset;
  return checked_int(seconds * args[1].integer + nearest_tick(moment->nanos, args[1].integer));
}

Value parse_time(Args args, Arena& arena) {
  Reader reader(args[0].text);
  const std::optional<int64_t> nanos = read_clock(reader);
  if (!nanos || !reader.done()) return unreadable(args[0].text, "a time", arena);
  return Value(nearest_tick(*nanos, args[1].integer) % (kSecondsADay * args[1].integer));
}

constexpr ScalarFunction kTimeTextFunctions[] = {
    {"format_date",
     [](Args a, Arena& arena) { return Value(arena.copy(date_text(a[0].integer))); }},
    {"format_time",
     [](Args a, Arena& arena) {
       return Value(arena.copy(clock_text(a[0].integer, a[1].integer)));
     }},
    {"format_timestamp", format_timestamp},
    {"format_interval", format_interval},
    {"parse_date", parse_date},
    {"parse_time", parse_time},
    {"parse_timestamp", parse_timestamp},
};

}  // namespace

Family time_text_functions() { return kTimeTextFunctions; }

}  // namespace spectre::functions
