// The proleptic Gregorian calendar, for every day that a timestamp can name.
//
// std::chrono ends at the year 32767. The calendar repeats every 400 years, so the rest is counted
// in such eras.
#pragma once

#include <chrono>

#include "expr/functions/families.hpp"

namespace spectre::functions {

inline constexpr int64_t kSecondsADay = 86'400;
inline constexpr int64_t kDaysAnEra = 146'097;
inline constexpr int64_t kYearsAnEra = 400;

struct Civil {
  int64_t year;
  int64_t month;
  int64_t day;

  // `days` counts from 1970-01-01.
  static Civil of(int64_t days) {
    const std::chrono::days rest(floor_mod(days, kDaysAnEra));
    const std::chrono::year_month_day date{std::chrono::sys_days(rest)};
    return {static_cast<int>(date.year()) + floor_div(days, kDaysAnEra) * kYearsAnEra,
            static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
  }

  // `months` counts from January of the year 0.
  static Civil first_of(int64_t months) {
    return {floor_div<int64_t>(months, 12), floor_mod<int64_t>(months, 12) + 1, 1};
  }

  int64_t months() const { return year * 12 + month - 1; }

  int64_t days() const {
    const std::chrono::sys_days first(in_era() / 1);
    return first.time_since_epoch().count() + floor_div(year, kYearsAnEra) * kDaysAnEra + day - 1;
  }

  int64_t days_in_month() const {
    return static_cast<unsigned>((in_era() / std::chrono::last).day());
  }

 private:
  std::chrono::year_month in_era() const {
    return std::chrono::year(static_cast<int>(floor_mod(year, kYearsAnEra))) /
           static_cast<int>(month);
  }
};

}  // namespace spectre::functions
