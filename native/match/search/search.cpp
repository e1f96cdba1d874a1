#include "match/search/search.hpp"

namespace spectre {
namespace {

// With gaps, several starts in a window and choices of length need the search's failures.
bool suits_walk(const Prepared& prepared) {
  const std::span<const Link> chain = prepared.code.chain();
  if (chain.empty() || !prepared.accelerators.bulk) return false;
  if (prepared.plan.contiguous) return !prepared.plan.consumes;
  return prepared.plan.window.anchored() &&
         std::ranges::all_of(chain, [](const Link& link) { return link.minimum == link.maximum; });
}

}  // namespace

Search::Search(const Prepared& prepared, View& view, Interrupt& interrupt)
    : prepared_(prepared),
      contiguous_(prepared.plan.contiguous),
      walks_(suits_walk(prepared)),
      view_(view),
      meter_(interrupt, [this] { audit(); }),
      automaton_(prepared.code, prepared.plan.search_memory, interrupt),
      match_(prepared),
      probe_(prepared, view, match_, meter_) {}

void Search::enter_window(Extent partition, Extent window) {
  if (window.end != window_end_ || partition.begin != partition_.begin) {
    forget_failures();
    memo_stretch_ = {window.begin, meter_.steps()};
    furthest_ = window.begin;
  }
  partition_ = partition;
  window_end_ = window.end;
  frames_.clear();
}

void Search::on_new_rows(Extent partition, Row window_end) {
  partition_ = partition;
  window_end_ = window_end;
  match_.reader().on_new_rows(partition);
  probe_.on_new_rows();
}

void Search::begin(Row start, int64_t match_number) {
  const bool renumbered = prepared_.plan.defines_read_match_number && match_number != match_number_;
  if (renumbered || start > memo_.furthest()) memo_.clear();
  if (!prepared_.look_backs.empty()) dead_.clear();
  attempt_ = {start, meter_.steps()};
  if (prepared_.looks_at_first_row) {  // Then no signature of an earlier attempt can recur.
    memo_stretch_ = attempt_;
    uses_signatures_ = false;
  }
  start_ = start;
  match_number_ = match_number;
  has_bound_ = false;
  is_starting_ = true;
  match_.reset(partition_, match_number);
  frames_.clear();
}

// The shortcuts, and failing them the first frame.
std::optional<Search::Outcome> Search::start_search() {
  if (!match_.spans().empty()) match_.reset(partition_, match_number_);  // After Undecided.
  if (failure_was_dear_ && lacks_required_rows()) {
    has_bound_ = first_variable_holds(start_);
    return Outcome::Failed;
  }
  if (const Walk walk = walk_chain(); walk != Walk::Unsure) {
    has_bound_ = !match_.spans().empty();
    return walk == Walk::Matched ? Outcome::Matched : fail();
  }
  if (!match_.spans().empty()) match_.reset(partition_, match_number_);
  ordering_.reset();
  spent_.clear();
  const bool at_start = start_ == partition_.begin && prepared_.table.offset == 0;
  push({.first = start_, .last = start_ - 1, .cursor = start_});
  open_menu(frames_.back(), automaton_.first_menu(at_start, false));
  return std::nullopt;
}

Search::Outcome Search::fail() {
  constexpr int64_t kStepsOfDearFailure = 24;
  failure_was_dear_ = meter_.steps() - attempt_.steps >= kStepsOfDearFailure;
  return Outcome::Failed;
}

Search::Outcome Search::run(Horizon horizon) {
  horizon_ = horizon;
  if (is_starting_) {
    const std::optional<Outcome> outcome = start_search();
    is_starting_ = false;
    if (outcome) return *outcome;
  }
  while (!frames_.empty()) {
    meter_.tick();
    switch (advance(frames_.back())) {
      case Move::Made:
        break;
      case Move::Blocked:
        return Outcome::Suspended;
      case Move::Exhausted:
        backtrack();
        break;
      case Move::Accepted:
        if (!prepared_.code.order_matters() || settle_orders()) return Outcome::Matched;
    }
  }
  return fail();
}

Search::Move Search::advance(Frame& frame) {
  switch (frame.phase) {
    case Phase::Required:
      return bind_required(frame);
    case Phase::Extend:
      return extend(frame);
    case Phase::EarlyAccepts:
      return try_accepts(frame, frame.menu->early_accepts);
    case Phase::Options:
      return contiguous_ ? try_next_row(frame) : try_earliest_row(frame);
    case Phase::LateAccepts:
      return try_accepts(frame, frame.menu->late_accepts);
    case Phase::KnownToFail:
      break;
  }
  return Move::Exhausted;
}

void Search::backtrack() {
  Frame& frame = frames_.back();
  if (frame.fruitful) {
    frame.role = Role::Start;  // No other path is tried: only an outer EACH goes on.
    if (!seek_another()) frames_.clear();
    return;
  }
  if (frame.state) remember_failure(frame);
  if (frame.spare > 0 && give_back(frame)) return;
  if (prepared_.monotone && frame.role == Role::Entered) dead_.add(frame.state->id, frame.first);
  unwind_to(frames_.size() - 1);
  if (ordering_ && frames_.size() == ordering_->frame + 1) try_next_order();
}

bool Search::seek_another() {
  if (!prepared_.code.enumerates()) return false;
  attempt_.steps = meter_.steps();
  for (Frame& frame : frames_) frame.fruitful |= frame.role == Role::Enumeration;
  for (size_t kept = frames_.size(); kept > 0; --kept) {
    if (frames_[kept - 1].role != Role::Enumeration) continue;
    unwind_to(kept);
    bool prefix_is_consumed = false;
    prepared_.for_each_consumed(match_.spans(), [&](Word word, Mask rows) {
      prefix_is_consumed |= (view_.gone(word) & rows) != 0;
    });
    if (!prefix_is_consumed) return true;
  }
  return false;
}

void Search::push(Frame frame) {
  frame.spent_at = static_cast<uint32_t>(spent_.size());
  frames_.push_back(frame);
}

void Search::unwind_to(size_t frames) {
  if (frames == frames_.size()) return;
  spent_.resize(frames_[frames].spent_at);
  frames_.resize(frames);
  if (frames > 0) match_.drop_after(frames_.back().last);
}

void Search::bind(Frame& frame, Word word, Mask rows, VariableId variable) {
  match_.bind(word, rows, frame.state->step->label(variable));
  frame.count += std::popcount(rows);
  frame.last = highest_row(word, rows);
  frame.cursor = frame.last + 1;
  furthest_ = std::max(furthest_, frame.last);
}

int64_t Search::rows_needed() {
  for (size_t at = frames_.size(); at-- > 0;) {
    State* state = frames_[at].state;
    if (!state) continue;
    const int64_t missing = std::max<int64_t>(0, state->step->minimum - frames_[at].count);
    return saturating_add(missing, automaton_.fewest_after(*state));
  }
  return prepared_.code.fewest_rows();
}

void Search::audit() {
  const Plan& plan = prepared_.plan;
  if (!match_.spans().empty()) furthest_ = std::max(furthest_, match_.spans().back().last());
  const Row reached = contiguous_ ? furthest_ : std::max(furthest_, horizon_.end);
  const auto rows_since = [&](Stretch stretch) { return std::max<Row>(reached - stretch.row, 1); };
  const int64_t steps_per_row = 4 * static_cast<int64_t>(automaton_.states() + 4);
  // Signatures cost more than most searches do, so they wait until the search repeats itself.
  const int64_t stretch_steps = meter_.steps() - memo_stretch_.steps;
  uses_signatures_ |= stretch_steps / steps_per_row > rows_since(memo_stretch_);
  if (frames_.empty() && !is_starting_) return;

  const std::string search =
      "the search from row " +
      std::to_string(prepared_.table.input_row(start_) + prepared_.table.offset + 1);
  const int64_t excess = meter_.steps() - attempt_.steps - plan.search_steps;
  if (excess > 0 && excess / steps_per_row >= rows_since(attempt_)) {
    throw LimitError(search + " took more than " + std::to_string(plan.search_steps) +
                         " steps; a smaller window or simpler conditions would shorten it",
                     "search_steps");
  }
  const size_t essential = frames_.size() * sizeof(Frame) + match_.bytes() + automaton_.bytes();
  const auto limit = static_cast<size_t>(plan.search_memory);
  if (essential + memo_.bytes() > limit) memo_.clear();
  if (essential > limit) {
    throw LimitError(search + " needs more than " + std::to_string(limit) + " bytes",
                     "search_memory");
  }
}

}  // namespace spectre
