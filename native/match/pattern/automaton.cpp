#include "match/pattern/automaton.hpp"

#include <algorithm>
#include <utility>

#include "support/errors.hpp"

namespace spectre {
namespace {

// A loop has one counter: the rounds that it has finished. A permutation has the number of the
// order that its next elements must follow, and then one bit for each element that it has used.
size_t mask_words(const Step& next_element) { return words_for(std::ssize(next_element.targets)); }

bool is_used(const Position& position, const Step& next_element, size_t element) {
  const int64_t word = position.counters.end()[element / kLanes - mask_words(next_element)];
  return (static_cast<Mask>(word) & bit_of(element)) != 0;
}

std::vector<int64_t> key_of(const Position& position, bool with_guards) {
  std::vector<int64_t> key = position.counters;
  if (with_guards) key.insert(key.end(), position.guards.begin(), position.guards.end());
  key.push_back(position.step);
  return key;
}

}  // namespace

class Automaton::Explorer {
 public:
  Explorer(Automaton& automaton, bool at_start, bool at_end, std::vector<int64_t> order)
      : automaton_(automaton), at_start_(at_start), at_end_(at_end), order_(std::move(order)) {}

  std::unique_ptr<Menu> run(const Position& from, State* repeating) {
    if (repeating && repeating->step->greedy) offer({repeating, true, {}, nullptr, nullptr});
    const size_t bytes_before = automaton_.bytes_;
    for (pending_.push_back({from, nullptr}); !pending_.empty() && !accepted_;) {
      Thread thread = std::move(pending_.back());
      pending_.pop_back();
      const uint32_t known = visited_.size();
      if (visited_.intern(key_of(thread.position, true)) < known) continue;
      automaton_.spend(kBytesPerVisit);
      if (known % 256 == 255) automaton_.interrupt_.check();
      advance(std::move(thread));
    }
    if (repeating && !repeating->step->greedy && !accepted_) {
      offer({repeating, true, {}, nullptr, nullptr});
    }
    automaton_.bytes_ = bytes_before + sizeof(Menu) + menu_->options.size() * kBytesPerVisit;
    return std::move(menu_);
  }

 private:
  static constexpr size_t kBytesPerVisit = 400;

  struct Thread {
    Position position;
    const PermuteEntry* entry;
  };

  // The thread that is pushed last is followed first.
  void go(Thread thread, int step) {
    thread.position.step = step;
    pending_.push_back(std::move(thread));
  }

  void advance(Thread thread) {
    Position& position = thread.position;
    const Step& step = automaton_.code_[position.step];
    const int next = position.step + 1;
    switch (step.op) {
      case Step::Op::Bind:
        return offer(
            {automaton_.state_at(position), false, position.guards, thread.entry, nullptr});
      case Step::Op::Accept:
        (menu_->options.empty() ? menu_->early_accepts : menu_->late_accepts)
            .push_back(position.guards);
        accepted_ = position.guards.empty() && !automaton_.has_having_;
        return;
      case Step::Op::Branch:
        for (size_t i = step.targets.size(); i-- > 0;) go(thread, step.targets[i]);
        return;
      case Step::Op::RepeatLoop:
        return repeat_loop(std::move(thread), step);
      case Step::Op::NextElement:
        return next_element(std::move(thread), step);
      case Step::Op::Guard:
        if (!std::ranges::count(position.guards, step.variables[0])) {
          position.guards.push_back(step.variables[0]);
        }
        break;
      case Step::Op::EnterLoop:
        position.counters.push_back(0);
        break;
      case Step::Op::EnterPermute:
        enter_permute(thread, step, automaton_.code_[next]);
        break;
      case Step::Op::Start:
        if (!at_start_) return;
        break;
      case Step::Op::End:
        menu_->depends_on_end = true;
        if (!at_end_) return;
    }
    go(std::move(thread), next);
  }

  void repeat_loop(Thread thread, const Step& step) {
    const int64_t rounds = thread.position.counters.back() + 1;
    Thread leaving = thread;
    leaving.position.counters.pop_back();
    const int next = thread.position.step + 1;
    // Past its minimum, the rounds of an unbounded loop are all alike.
    thread.position.counters.back() =
        step.maximum == Pattern::kUnbounded ? std::min(rounds, step.minimum - 1) : rounds;
    const bool may_leave = rounds >= step.minimum;
    if (may_leave && step.greedy) go(leaving, next);
    if (rounds < step.maximum) go(std::move(thread), step.targets[0]);
    if (may_leave && !step.greedy) go(leaving, next);
  }

  void enter_permute(Thread& thread, const Step& step, const Step& next_element) {
    if (order_.empty() && step.order_matters && !thread.entry) {
      const int elements = static_cast<int>(next_element.targets.size());
      thread.entry =
          &automaton_.entries_.emplace_back(thread.position, at_start_, at_end_, elements);
    }
    std::vector<int64_t>& counters = thread.position.counters;
    counters.push_back(automaton_.orders_.intern(std::exchange(order_, {})));
    counters.resize(counters.size() + mask_words(next_element));
  }

  void next_element(Thread thread, const Step& step) {
    std::vector<int64_t>& counters = thread.position.counters;
    const size_t base = counters.size() - mask_words(step) - 1;
    std::vector<int64_t> order = automaton_.orders_.keys()[counters[base]];
    const int64_t required = order.empty() ? -1 : order.front();
    if (required >= 0) counters[base] = automaton_.orders_.intern({order.begin() + 1, order.end()});
    bool all_used = true;
    for (int64_t element = std::ssize(step.targets); element-- > 0;) {
      if (is_used(thread.position, step, element)) continue;
      all_used = false;
      if (required >= 0 && element != required) continue;
      Thread taking = thread;
      taking.position.counters[base + 1 + element / kLanes] |=
          static_cast<int64_t>(bit_of(element));
      go(std::move(taking), step.targets[element]);
    }
    if (!all_used) return;
    counters.resize(base);
    go(std::move(thread), step.exit);
  }

  void offer(Option option) {
    const Step& step = *option.state->step;
    // In `(A+)+`, beginning the run anew is the same as continuing it.
    if (!menu_->options.empty() && menu_->options[0].repeats && option.guards.empty() &&
        menu_->options[0].state == option.state && step.minimum == 1 &&
        step.maximum == Pattern::kUnbounded) {
      return;
    }
    for (const VariableId guard : option.guards) {
      if (!std::ranges::count(menu_->guards, guard)) menu_->guards.push_back(guard);
    }
    if (step.each) {
      Option alone = option;
      alone.entry = nullptr;
      option.enumeration = std::make_shared<Menu>(Menu{{}, {alone}, {}, option.guards});
    }
    menu_->options.push_back(std::move(option));
  }

  Automaton& automaton_;
  bool at_start_, at_end_;
  std::vector<int64_t> order_;  // For the first permutation that is entered.
  std::unique_ptr<Menu> menu_ = std::make_unique<Menu>();
  std::vector<Thread> pending_;
  Interner<std::vector<int64_t>> visited_;
  bool accepted_ = false;
};

std::unique_ptr<Menu> Automaton::explore(const Position& from, State* repeating, bool at_start,
                                         bool at_end, const std::vector<int64_t>& order) {
  return Explorer(*this, at_start, at_end, order).run(from, repeating);
}

const Menu& Automaton::first_menu(bool at_start, bool at_end) {
  std::unique_ptr<Menu>& slot = first_menus_[at_start * 2 + at_end];
  if (!slot) slot = explore({}, nullptr, at_start, at_end, {});
  return *slot;
}

const Menu& Automaton::ordered_menu(const PermuteEntry& entry, const std::vector<int64_t>& order) {
  std::vector<int64_t> key = order;
  key.push_back(reinterpret_cast<intptr_t>(&entry));
  const uint32_t id = ordered_menu_ids_.intern(key);
  ordered_menus_.resize(ordered_menu_ids_.size());
  if (!ordered_menus_[id]) {
    std::unique_ptr<Menu> menu =
        explore(entry.position, nullptr, entry.at_start, entry.at_end, order);
    // Whether to accept here is decided by the menu that led to the entry.
    menu->early_accepts.clear();
    menu->late_accepts.clear();
    ordered_menus_[id] = std::move(menu);
  }
  return *ordered_menus_[id];
}

State* Automaton::state_at(const Position& position) {
  const uint32_t id = state_ids_.intern(key_of(position, false));
  if (id == states_.size()) {
    states_.push_back({&code_[position.step], id, {position.step + 1, position.counters, {}}, {}});
  }
  return &states_[id];
}

void Automaton::spend(size_t bytes) {
  bytes_ += bytes;
  if (bytes_ > memory_limit_) {
    throw LimitError("the pattern has more states than fit in the search's memory of " +
                         std::to_string(memory_limit_) + " bytes",
                     "search_memory");
  }
}

int64_t Automaton::fewest_after(State& state) const {
  if (state.fewest_after >= 0) return state.fewest_after;
  Wide rows = 0;
  for (Position at = state.after; code_[at.step].op != Step::Op::Accept;) {
    const Step& step = code_[at.step++];
    if (step.op == Step::Op::Bind) {
      rows += step.minimum;
    } else if (step.op == Step::Op::Branch) {
      at.step = step.targets[std::ranges::min_element(step.fewest) - step.fewest.begin()];
    } else if (step.op == Step::Op::EnterLoop) {
      at.counters.push_back(0);
    } else if (step.op == Step::Op::RepeatLoop) {
      rows += Wide{std::max<int64_t>(0, step.minimum - at.counters.back() - 1)} * step.fewest[0];
      at.counters.pop_back();
    } else if (step.op == Step::Op::EnterPermute) {
      at.counters.resize(at.counters.size() + 1 + mask_words(code_[at.step]));
    } else if (step.op == Step::Op::NextElement) {
      for (size_t i = 0; i < step.targets.size(); ++i)
        rows += is_used(at, step, i) ? 0 : step.fewest[i];
      at.counters.resize(at.counters.size() - 1 - mask_words(step));
      at.step = step.exit;
    }
  }
  return state.fewest_after = static_cast<int64_t>(std::min<Wide>(rows, kEndless));
}

}  // namespace spectre
