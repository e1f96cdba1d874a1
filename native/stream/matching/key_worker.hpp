// One worker of a live stream: takes a key as far as its rows and the watermark allow.
#pragma once

#include "output/writer.hpp"
#include "run/driver.hpp"
#include "stream/matching/attempt_pool.hpp"
#include "stream/skip_reports.hpp"
#include "stream/waiting/claims.hpp"
#include "stream/waiting/shortfall.hpp"
#include "stream/waiting/wakeups.hpp"

namespace spectre {

struct Effort {
  Team& team;
  Strategy strategy;
  const SpeculationSettings& settings;
  SkipReports* skips = nullptr;  // For a plan that skips errors.
};

class KeyWorker {
 public:
  struct Context {
    const StreamPlan& plan;
    const Prepared& prepared;
    const Program& measures;
    ConsumedSet& consumed;
    Interrupt& interrupt;
    Experience& experience;
    bool forecasts = false;
  };

  // Among rules, and the editions of a rule: which windows it is to open, by their first rows.
  struct Turn {
    Row own_until;  // Those from here on are another edition's.
    Row before;     // Those from here on come after another rule's.
  };

  explicit KeyWorker(const Context& context);
  KeyWorker(const KeyWorker&) = delete;

  // It may spend so many bytes on saving time.
  void begin_push(int64_t spare_bytes);
  // The key's rows from `first_new` on are new. With an `effort`, it may use that team.
  void advance(Key& key, Row first_new, const Effort* effort, Turn turn = {kEndless, kEndless});
  // The watermark that closes the first of the key's open windows that is still to close.
  Time next_closing(const Key& key, Time watermark);
  Writer& writer() { return writer_; }

  void commit();
  // Gives back the rows that were consumed and the windows that were finished since the last
  // commit.
  void roll_back();

  // A match of a window that forecasts may have sampled.
  struct Sighted {
    WindowId window;
    Row start;
  };

  std::vector<Sighted> sighted;  // The caller takes them.
  Stats stats;
  std::optional<Decision> decision;

 private:
  enum class Outcome { Finished, Undecided, Held };

  // An open window as it was.
  struct Change {
    Key* key;
    size_t slot;
    int64_t reported;
  };

  void pursue_open_windows();
  void open_windows(Row first_new, const Effort* effort, Turn turn);
  bool pursue(OpenWindow& window, Pursuit& pursuit, bool is_new);
  bool falls_short(WindowId window, Pursuit& pursuit);
  Outcome evaluate(OpenWindow& window, Pursuit& pursuit, Attempt& attempt, bool leads);
  bool hold(WindowId window, Pursuit& pursuit, std::optional<Row> rival);
  void await_rows(WindowId window, Pursuit& pursuit, Probe& probe, Claims::Trace used);
  void claim(WindowId window, Pursuit& pursuit, Claims::Trace firm_rows);
  void abandon(Attempt& attempt);

  bool report(OpenWindow& window, Attempt& attempt);
  void finish(const OpenWindow& window, Attempt& attempt);
  Writer::Match numbered(Row start, std::span<const Span> spans, int64_t index) const;
  void write(const Writer::Match& match);
  void write_unmatched(Row until);
  void note_consumed(std::span<const Span> spans);

  Row settled_until(Row from);
  void speculate(Row from, const Effort& effort);

  const Context& context_;
  const Plan& plan_;
  Writer writer_;
  Splitter splitter_;
  AttemptPool attempts_;
  FirstRowProbe first_row_;
  Shortfall shortfall_;
  Wakeups wakeups_;
  Claims claims_;
  Prospect prospect_;

  std::vector<RowMask> consumed_;
  std::vector<Change> changes_;
  Key* key_ = nullptr;
  Extent partition_;
};

}  // namespace spectre
