// One worker of a live stream: takes a key as far as its rows and the watermark allow.
//
// An undecided window is either suspended, or evaluated again at the next push. Suspending takes a
// matcher of some kilobytes, so it is left to windows that are dear to repeat.
#pragma once

#include "output/writer.hpp"
#include "run/driver.hpp"
#include "stream/matching/attempt.hpp"

namespace spectre {

struct Effort {
  Team& team;
  Strategy strategy;
  const SpeculationSettings& settings;
};

class KeyWorker {
 public:
  struct Context {
    const StreamPlan& plan;
    const Prepared& prepared;
    const Program& measures;
    ConsumedSet& consumed;
    Interrupt& interrupt;
    bool has_memory_to_spare = true;
    // If set, it hears of each window's steps, and returns whether it has replaced the indexes.
    std::function<bool(int64_t)> charge = nullptr;
  };

  explicit KeyWorker(const Context& context);

  // The key's rows from `first_new` on are new. With an `effort`, it may use that team.
  void advance(Key& key, Row first_new, const Effort* effort);
  // The watermark that closes the first of the key's open windows that is still to close.
  Time next_closing(const Key& key, Time watermark);
  Writer& writer() { return writer_; }

  void commit();
  // Gives back what the windows that were finished since the last commit have consumed.
  void roll_back();

  Stats stats;
  std::optional<Decision> decision;

 private:
  bool can_be_awaited(Extent rows) const;
  void pursue_open_windows(bool has_news);
  void open_windows(const Effort* effort);
  bool pursue(OpenWindow& window, Suspension& suspension);
  bool report(OpenWindow& window, Attempt& attempt);
  void finish(const OpenWindow& window, Attempt& attempt);
  void suspend(Suspension& suspension, int64_t steps);
  Writer::Match numbered(Row start, std::span<const Span> spans, int64_t index) const;
  void write(const Writer::Match& match);
  void write_unmatched(Row until);
  void note_consumed(std::span<const Span> spans);
  AttemptPointer fresh_attempt();

  Row settled_until(Row from);
  void speculate(Row from, const Effort& effort);

  const Context& context_;
  const Plan& plan_;
  Writer writer_;
  std::vector<AttemptPointer> spares_;
  AttemptPointer idle_;
  std::vector<RowMask> consumed_;
  Key* key_ = nullptr;
  Extent partition_;
};

}  // namespace spectre
