// Calendar fields and arithmetic, on days since 1970 and on timestamps without a zone.
#include <algorithm>

#include "expr/functions/civil.hpp"

namespace spectre::functions {
namespace {

// Monday is 1. The epoch was a Thursday.
int64_t day_of_week(int64_t days) { return floor_mod<int64_t>(days + 3, 7) + 1; }

int64_t day_of_year(int64_t days) { return days - Civil{Civil::of(days).year, 1, 1}.days() + 1; }

// An ISO week belongs to the year of its Thursday.
int64_t thursday(int64_t days) { return days - day_of_week(days) + 4; }

int64_t year(int64_t days) { return Civil::of(days).year; }
int64_t quarter(int64_t days) { return (Civil::of(days).month + 2) / 3; }
int64_t month(int64_t days) { return Civil::of(days).month; }
int64_t day(int64_t days) { return Civil::of(days).day; }
int64_t week(int64_t days) { return (day_of_year(thursday(days)) + 6) / 7; }
int64_t year_of_week(int64_t days) { return year(thursday(days)); }

int64_t last_day(int64_t days) {
  const Civil date = Civil::of(days);
  return days - date.day + date.days_in_month();
}

template <int64_t (*kField)(int64_t)>
Value field(Args args, Arena&) {
  return Value(kField(args[0].integer));
}

// (days, months in a period): the first day of the month, the quarter or the year.
Value period_start(Args args, Arena&) {
  const int64_t months = Civil::of(args[0].integer).months();
  return Value(Civil::first_of(months - floor_mod(months, args[1].integer)).days());
}

// A day that the month lacks becomes its last.
Wide moved(int64_t ticks, int64_t ticks_a_day, int64_t months) {
  const Civil from = Civil::of(floor_div(ticks, ticks_a_day));
  Civil to = Civil::first_of(from.months() + months);
  to.day = std::min(from.day, to.days_in_month());
  return Wide{to.days()} * ticks_a_day + floor_mod(ticks, ticks_a_day);
}

// (ticks, ticks a day, months)
Value add_months(Args args, Arena&) {
  constexpr int64_t kBeyondAnyTimestamp = int64_t{1} << 48;
  const int64_t months = args[2].integer;
  if (months > kBeyondAnyTimestamp || months < -kBeyondAnyTimestamp) return overflow();
  return checked_int(moved(args[0].integer, args[1].integer, months));
}

// (from, to, ticks a day): the whole months between them.
Value months_between(Args args, Arena&) {
  const auto [early, late] = std::minmax(args[0].integer, args[1].integer);
  const int64_t ticks_a_day = args[2].integer;
  int64_t months = Civil::of(floor_div(late, ticks_a_day)).months() -
                   Civil::of(floor_div(early, ticks_a_day)).months();
  months -= moved(early, ticks_a_day, months) > late;
  return Value(args[0].integer <= args[1].integer ? months : -months);
}

constexpr ScalarFunction kCalendarFunctions[] = {
    {"year", field<year>},
    {"quarter", field<quarter>},
    {"month", field<month>},
    {"week", field<week>},
    {"day", field<day>},
    {"day_of_week", field<day_of_week>},
    {"day_of_year", field<day_of_year>},
    {"year_of_week", field<year_of_week>},
    {"last_day", field<last_day>},
    {"period_start", period_start},
    {"add_months", add_months},
    {"months_between", months_between},
};

}  // namespace

Family calendar_functions() { return kCalendarFunctions; }

}  // namespace spectre::functions
