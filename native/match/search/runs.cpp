#include "match/search/runs.hpp"

namespace spectre {
namespace {

constexpr int kFewRows = 8;

// The index of the option that repeats the step, or the number of options.
size_t repeat_of(const Menu& menu) {
  if (menu.options.empty() || menu.options.front().repeats) return 0;
  return menu.options.size() - menu.options.back().repeats;
}

}  // namespace

void Runs::bind_required(Frame& frame) {
  const Step& step = *frame.state->step;
  if (!work_.probe.is_stable(step.variables[0], frame.cursor)) return;
  const int64_t missing = step.minimum - frame.count;
  if (work_.contiguous) return bind_run(frame, missing, false, std::nullopt);
  frame.count += bind_next_rows(work_, step.label(step.variables[0]), frame.cursor, missing);
  frame.last = work_.match.spans().back().last();
}

bool Runs::bind_spare(Frame& frame, const Menu& menu) {
  const Step& step = *frame.state->step;
  if (repeat_of(menu) == menu.options.size() || !menu.early_accepts.empty() ||
      frame.cursor >= work_.horizon.end || !can_merge_rows(frame) ||
      !work_.probe.is_stable(step.variables[0], frame.cursor)) {
    return false;
  }
  const bool heeds_exits = !work_.contiguous || !step.greedy;
  if (heeds_exits) collect_exits(frame, menu);
  const int64_t before = frame.count;
  const bool may_meet_failure = frame.cursor <= failures_.reach();
  bind_run(frame, step.maximum - before, heeds_exits,
           may_meet_failure ? failures_.key_of_run(frame) : std::nullopt);
  frame.spare += frame.count - before;
  return true;
}

void Runs::collect_exits(const Frame& frame, const Menu& menu) {
  exits_ = menu.guards;
  for (const Option& option : menu.options) {
    if (option.repeats || failures_.is_dead(option, frame.cursor)) continue;
    const std::vector<VariableId>& variables = option.state->step->variables;
    exits_.insert(exits_.end(), variables.begin(), variables.end());
  }
}

Mask Runs::exit_gates(Word word) const {
  Mask rows = 0;
  for (const VariableId variable : exits_) rows |= work_.condition(variable).gate[word];
  return rows;
}

// Those of `rows` that an exit holds or raises on. All exits must be stable.
Mask Runs::exit_rows(Word word, Mask rows) {
  Mask found = 0;
  for (const VariableId variable : exits_) {
    const Hits hits = work_.probe.sift_stable(variable, word, rows);
    found |= hits.holds | hits.raises;
  }
  return found;
}

void Runs::bind_run(Frame& frame, int64_t most, bool heeds_exits, Failures::Key key) {
  const VariableId variable = frame.state->step->variables[0];
  const Word end = words_for(work_.horizon.end);
  for (Word word = word_of(frame.cursor); word < end;) {
    work_.meter.tick();
    const Mask lanes = lanes_within(word, frame.cursor, work_.horizon.end);
    Hits hits = work_.probe.sift_stable(variable, word, lanes);
    Mask stops = hits.raises;
    if (work_.contiguous || heeds_exits) {
      const Mask in_play = lanes & ~work_.view.gone(word);
      const Mask telling =
          (work_.contiguous ? ~hits.holds : 0) | (heeds_exits ? exit_gates(word) : 0);
      stops |= telling & in_play & ~work_.view.assumed(word);
      hits.missed |= telling & in_play & work_.view.assumed(word);
    }
    if (key) stops |= failures_.known(*key, word, hits.holds);
    const Mask rows = keep_lowest(hits.holds & lanes_before(stops), most);
    most -= std::popcount(rows);
    if (rows != 0) stack_.bind(frame, word, rows, variable);
    const Mask passed = most == 0 ? lanes_within(word, 0, frame.cursor) : lanes_before(stops);
    work_.view.note(word, rows, hits.missed & passed);
    if (most == 0) return;
    if (stops != 0) {
      frame.cursor = lowest_row(word, stops);
      return;
    }
    Word next = ++word;
    if (!work_.contiguous && rows == 0) {
      next = work_.next_word(variable, word, end);
      for (size_t i = 0; heeds_exits && i < exits_.size(); ++i) {
        next = work_.next_word(exits_[i], word, next);
      }
    }
    word = next;
  }
  frame.cursor = work_.horizon.end;
}

// Those of the span's last `rows` on which an exit may hold, if the run ended before them.
Mask Runs::preview_exits(Span top, Mask rows) {
  work_.match.drop_after(lowest_row(top.word, rows) - 1);
  Mask found = 0;
  for (const VariableId exit : exits_)
    found |= work_.probe.sift_exit(exit, top.label.variable, top.word, rows);
  work_.match.bind(top.word, rows, top.label);
  return found;
}

bool Runs::give_back(Frame& frame) {
  const Step& step = *frame.state->step;
  const Menu& menu = work_.automaton.menu(*frame.state, true, false);
  // A run that heeded its exits passed no row of theirs. They would bind the same rows as the last
  // time, so they fail again unless a condition watches the run.
  const bool every_row = !menu.late_accepts.empty() ||
                         (!work_.contiguous && work_.condition(step.variables[0]).is_watched);
  const bool at_exits = work_.contiguous && step.greedy;
  if (at_exits) collect_exits(frame, menu);
  // Exits that cannot tell how long the run is are evaluated for a word of its rows at once.
  const bool sifts_exits =
      at_exits && !every_row && frame.spare > 1 && !work_.condition(step.variables[0]).is_watched &&
      std::ranges::all_of(exits_, [&](VariableId exit) {
        return !work_.condition(exit).doubt && work_.probe.is_stable(exit, frame.last + 1);
      });
  const auto can_preview = [&](VariableId exit) {
    return work_.probe.can_sift_exit(exit, step.variables[0]);
  };
  const bool previews_exits = at_exits && !every_row && !sifts_exits && frame.spare >= kFewRows &&
                              work_.condition(step.variables[0]).is_watched &&
                              can_merge_rows(frame) && std::ranges::all_of(exits_, can_preview);
  Failures::Key key = failures_.key_of_run(frame);
  while (frame.spare > 0) {
    work_.meter.tick();
    const Span top = work_.match.spans().back();
    const Mask spare = drop_lowest(top.bits, std::popcount(top.bits) - frame.spare);
    // A word that was begun is not worth another preview.
    const bool previews = previews_exits && (spare >> 63) != 0 && std::popcount(spare) >= kFewRows;
    const Mask promising = previews      ? preview_exits(top, spare)
                           : every_row   ? spare
                           : sifts_exits ? exit_rows(top.word, spare)
                           : at_exits    ? spare & exit_gates(top.word)
                                         : 0;
    const Row from = promising ? highest_row(top.word, promising) : lowest_row(top.word, spare);
    const Mask returned = spare & lanes_within(top.word, from, kEndless);
    if (key) failures_.remember(*key, top.word, returned);
    work_.match.drop_after(from - 1);
    frame.count -= std::popcount(returned);
    frame.spare -= std::popcount(returned);
    frame.last = work_.match.spans().back().last();
    if (promising == 0) continue;
    frame.cursor = work_.contiguous ? from : from + 1;
    stack_.open_menu(frame, menu);
    if (work_.contiguous) {
      // No exit holds on a row of a reluctant run, so only its accept is left.
      frame.next = step.greedy ? 1 : static_cast<uint32_t>(menu.options.size());
    } else {
      stack_.spent(frame)[repeat_of(menu)] = true;
    }
    return true;
  }
  frame.taken = &menu.options[repeat_of(menu)];
  frame.phase = Frame::Phase::Options;
  failures_.remember(frame);
  return false;
}

int64_t bind_next_rows(Workspace& work, Label label, Row& cursor, int64_t most) {
  const Word end = words_for(work.horizon.end);
  int64_t missing = most;
  for (Word word = word_of(cursor); word < end;
       word = work.probe.next_stable_word(label.variable, word + 1, end)) {
    work.meter.tick();
    const Hits hits =
        work.probe.sift_stable(label.variable, word, lanes_within(word, cursor, work.horizon.end));
    if ((hits.holds | hits.raises | hits.missed) == 0) continue;
    const Mask rows = keep_lowest(hits.holds & lanes_before(hits.raises), missing);
    missing -= std::popcount(rows);
    if (rows != 0) work.match.bind(word, rows, label);
    const bool stops = missing == 0 || hits.raises != 0;
    if (stops) cursor = missing == 0 ? highest_row(word, rows) + 1 : lowest_row(word, hits.raises);
    work.view.note(word, rows, hits.missed & (stops ? lanes_within(word, 0, cursor) : kAll));
    if (stops) return most - missing;
  }
  cursor = work.horizon.end;
  return most - missing;
}

}  // namespace spectre
