// A plan as a live stream runs it: what it stores of each event, and for how long.
#pragma once

#include "match/plan.hpp"

namespace spectre {

// A value of the first ORDER BY column. A float is mapped to an integer in the same order.
using Time = Wide;
inline constexpr Time kEndOfTime = (Wide{1} << 126) - 1 + (Wide{1} << 126);
inline constexpr Time kStartOfTime = -kEndOfTime;

Time time_of(double real);
double real_of(Time time);

struct StreamOptions {
  // The columns that are stored. The plan's inputs come first.
  struct Stored {
    int field;  // Of the batches that are pushed.
    Kind kind;
    bool is_dictionary;
  };
  std::vector<Stored> stored;
  // Whether a watermark orders all keys. If not, each key's rows are taken as they come.
  bool clocked = false;
  bool windows_wait = false;
  bool repairs = false;
  // Some stored columns are computed from others, and anew when a snapshot is restored.
  bool derives_columns = false;
  // Beyond so many keys, idle ones are packed away. With 0, at every push.
  int64_t resident_keys = 0;
  // A key with more open windows than this has an agenda.
  int64_t few_windows = 0;
  // The plan has only keys and an order. The patterns are those of a rule set.
  bool serves_rules = false;
};

// What closes a window at the latest, given its first row: a watermark, or a count of rows.
struct Lifespan {
  enum class Unit : uint8_t { None, Rows, Time, RealTime };

  bool is_timed() const { return unit >= Unit::Time; }
  Time closing_after(Time first) const {
    if (first == kEndOfTime) return first;
    return unit == Unit::Time ? first + exact : time_of(real_of(first) + real);
  }
  Row end_by_count(Row first) const {
    return unit == Unit::Rows ? static_cast<Row>(std::min<Wide>(first + exact, kEndless))
                              : kEndless;
  }

  Wide exact = 0;
  double real = 0;
  Unit unit = Unit::None;
};

struct StreamPlan {
  // A column that holds, for a dictionary column, the result of a Lookup. So a text is looked up
  // once for each dictionary and not for each row.
  struct Lookup {
    int text, codes;  // Columns.
    std::vector<std::string> texts;
  };

  StreamPlan(Plan query, StreamOptions chosen);

  bool has_timers() const { return options.clocked && (plan.is_timed() || options.serves_rules); }
  // Whether a match silences its key for some time.
  bool has_quiet_periods() const {
    return plan.skip.to == SkipPlan::To::For && plan.window.anchored();
  }
  bool hops_in(WindowPlan::Measure measure) const {
    return plan.window.opens == WindowPlan::Opens::Every && plan.window.measure == measure;
  }
  bool has_real_clock() const { return kinds[plan.order_by[0].column] == Kind::Float; }
  // Between times and the splitter's units.
  std::optional<Distance> distance_of(Time watermark) const;
  Distance distance_at(Time time) const;
  Time time_reaching(Distance distance) const;

  Plan plan;
  StreamOptions options;
  std::vector<Kind> kinds;  // The stored columns, the lookups or marks, and the arrival number.
  std::vector<Lookup> lookups;
  std::vector<int> awaited;  // The conditions that an open window may still look at.
  int64_t row_bytes = 0;
  int64_t lookback = 1;  // Rows that are kept before a key's first open window.
  int64_t lookahead = 0;
  Lifespan lifespan;
  bool looks_before_windows = false;
  bool numbers_matches = false;
  bool keeps_keys = false;  // Something of every key is needed for good.
};

}  // namespace spectre
