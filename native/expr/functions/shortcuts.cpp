// The usual cases of what Python computes. Each gives NULL for any other, which is left to Python.
#include "expr/functions/civil.hpp"
#include "expr/functions/reader.hpp"

namespace spectre::functions {
namespace {

constexpr std::string_view kMonthNames[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
constexpr std::string_view kDayNames[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};
constexpr std::string_view kHalvesOfDay[] = {"am", "pm"};

char with_case(char letter, bool is_upper) {
  const char other = is_upper ? 'a' : 'A';
  return letter >= other && letter < other + 26 ? static_cast<char>(letter ^ ' ') : letter;
}

// (text, whether to upper case)
Value change_ascii_case(Args args, Arena& arena) {
  const std::string_view text = args[0].text;
  if (std::ranges::any_of(text, [](char byte) { return (byte & 0x80) != 0; })) return {};
  const std::span<char> changed = arena.allocate<char>(text.size());
  for (size_t at = 0; at < text.size(); ++at) changed[at] = with_case(text[at], args[1].boolean);
  return Value(std::string_view(changed.data(), changed.size()));
}

// The fields that the codes of Python's strptime give.
struct WrittenMoment {
  int64_t year = 1900, month = 1, day = 1, hour = 0, minute = 0, second = 0, micros = 0;
  int64_t hour_of_twelve = 0, half_of_day = 1, weekday = 0;

  bool read(char code, Reader& text) {
    const auto number = [&](int64_t& field, size_t least, size_t most, int64_t low, int64_t high) {
      field = text.take_number(least, most).value_or(-1);
      return low <= field && field <= high;
    };
    const auto name = [&](int64_t& field, std::span<const std::string_view> names) {
      const auto is_next = [&](std::string_view each) {
        return text.take(each.substr(0, code >= 'a' ? 3 : each.npos));
      };
      field = std::ranges::find_if(names, is_next) - names.begin() + 1;
      return field <= std::ssize(names);
    };
    if (code == 'y' && number(year, 2, 2, 0, 99)) return (year += year < 69 ? 2000 : 1900) > 0;
    if (code == 'f') {
      const size_t before = text.rest().size();
      if (!number(micros, 1, 6, 0, 999'999)) return false;
      for (size_t digits = before - text.rest().size(); digits < 6; ++digits) micros *= 10;
      return true;
    }
    if (code == 'b' || code == 'B') return name(month, kMonthNames);
    if (code == 'a' || code == 'A') return name(weekday, kDayNames);
    return (code == 'Y' && number(year, 4, 4, 1, 9999)) ||
           (code == 'm' && number(month, 1, 2, 1, 12)) ||
           (code == 'd' && number(day, 1, 2, 1, 31)) ||
           (code == 'H' && number(hour, 1, 2, 0, 23)) ||
           (code == 'I' && number(hour_of_twelve, 1, 2, 1, 12)) ||
           (code == 'M' && number(minute, 1, 2, 0, 59)) ||
           (code == 'S' && number(second, 1, 2, 0, 59)) ||
           (code == 'p' && name(half_of_day, kHalvesOfDay));
  }
};

// (text, format) in microseconds
Value parse_by_format(Args args, Arena&) {
  const std::string_view format = args[1].text;
  Reader text(args[0].text);
  if (text.rest() != args[0].text) return {};
  WrittenMoment moment;
  for (size_t at = 0; at < format.size(); ++at) {
    const char letter = with_case(format[at], false);
    const bool is_code = letter == '%' && at + 1 < format.size();
    if (!(is_code ? moment.read(format[++at], text) : text.take({&letter, 1}))) return {};
  }
  const Civil date{moment.year, moment.month, moment.day};
  if (!text.done() || date.day > date.days_in_month() || (moment.hour && moment.hour_of_twelve))
    return {};
  if (moment.hour_of_twelve)
    moment.hour = moment.hour_of_twelve % 12 + 12 * (moment.half_of_day - 1);
  const int64_t minutes = (date.days() * 24 + moment.hour) * 60 + moment.minute;
  return Value((minutes * 60 + moment.second) * 1'000'000 + moment.micros);
}

constexpr ScalarFunction kShortcuts[] = {
    {"change_ascii_case", change_ascii_case},
    {"parse_by_format", parse_by_format},
};

}  // namespace

Family shortcut_functions() { return kShortcuts; }

}  // namespace spectre::functions
