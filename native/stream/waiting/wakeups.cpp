#include "stream/waiting/wakeups.hpp"

namespace spectre {
namespace {

// Scanning so many rows costs about as much as an open window does.
constexpr int64_t kRowsPerWindow = 64;

bool has_any(const Mask* gate, Extent rows) {
  return find_first(rows.begin, rows.end, [&](Word word) { return gate[word]; }) < rows.end;
}

}  // namespace

Wakeups::Wakeups(const StreamPlan& plan, const Prepared& prepared, FirstRowProbe& first_row)
    : plan_(plan), prepared_(prepared), first_row_(first_row) {
  for (const VariableId variable : plan.awaited) {
    if (!prepared.conditions[variable].match_key) continue;
    row_keys_.try_emplace(variable, prepared, plan.plan.conditions[variable].row_key, Shape::Block);
  }
}

void Wakeups::begin(Key& key, Extent fresh, Splitter& splitter) {
  key_ = &key;
  splitter_ = &splitter;
  slot_ = key.progress.open.first_slot();
  due_until_ = kNoRow;
  if (!due_.empty()) due_ = {};
  add_agenda_if_busy(fresh.begin - key.origin);
  if (key.agenda) grow_index();
  first_row_.enter(key.partition(), key.index());
  if (key.progress.open.empty()) return;
  if (!key.agenda && has_news(fresh)) {
    due_until_ = kEndless;
    return;
  }
  wake_closed();
  if (!key.agenda) return;
  wake(list_code(kAnyRow, 0));
  if (const uint64_t list = list_code(kEndOfRun, 0); !key.agenda->waiting[list].empty()) {
    const Condition& run = prepared_.conditions[prepared_.code[0].variables[0]];
    const auto others = [&](Word word) { return ~run.gate[word]; };
    if (run.doubt || find_first(fresh.begin, fresh.end, others) < fresh.end) wake(list);
  }
  for (const VariableId variable : plan_.awaited) wake_by_variable(variable, fresh);
}

// Where rows may be skipped, one that passes no gate is as good as none.
bool Wakeups::has_news(Extent fresh) const {
  const Plan& plan = plan_.plan;
  if (key_->progress.open.size() < 2 || plan.contiguous || plan_.lookahead > 0 ||
      plan.overtaking != Overtaking::Never || !plan.window.closes_in_order()) {
    return true;
  }
  return std::ranges::any_of(plan_.awaited, [&](VariableId variable) {
    return has_any(prepared_.conditions[variable].gate, fresh);
  });
}

void Wakeups::wake(uint64_t list) {
  key_->agenda->waiting.erase_if(list, [&](Row first) {
    due_.push(first);
    return true;
  });
}

void Wakeups::wake_by_variable(VariableId variable, Extent fresh) {
  const Condition& condition = prepared_.conditions[variable];
  if (!has_any(condition.gate, fresh)) return;
  // A row that may raise concerns every window, whatever value it seeks.
  if (condition.doubt && has_any(condition.doubt, fresh)) due_until_ = kEndless;
  if (const auto keys = row_keys_.find(variable); keys != row_keys_.end()) {
    keys->second.for_each(condition.gate, fresh, [&](Row, RowKeys::Code code) {
      if (code) wake(list_code(kValue, variable, *code));
      if (!code && plan_.plan.conditions[variable].residual_can_fail) due_until_ = kEndless;
    });
  }
  const uint64_t list = list_code(kVariable, variable);
  if (!condition.sees_first_row_only || !plan_.plan.window.anchored()) return wake(list);
  // Testing the new rows is far cheaper than evaluating the window from its first.
  key_->agenda->waiting.erase_if(list, [&](Row first) {
    if (!key_->progress.open.has(first)) return true;
    if (!first_row_.may_find(key_->placed(first), variable, fresh)) return false;
    due_.push(first);
    return true;
  });
}

// WITHIN and UNTIL close windows in the order in which they opened.
void Wakeups::wake_closed() {
  const OpenWindows& open = key_->progress.open;
  const auto has_closed = [&](size_t slot) {
    return !splitter_->window(key_->partition(), key_->placed(open[slot].id)).open;
  };
  for (size_t slot = slot_; slot < open.slots(); ++slot) {
    if (open[slot].is_finished()) continue;
    if (!has_closed(slot)) break;
    due_until_ = open[slot].id.first;
  }
  if (!key_->agenda) return;
  for (std::vector<Agenda::Deadline>& deadlines = key_->agenda->deadlines; !deadlines.empty();) {
    const std::optional<size_t> slot = open.slot_of(deadlines.front().second);
    if (slot && !has_closed(*slot) && !has_period_ended(deadlines.front().first)) return;
    due_.push(deadlines.front().second);
    std::ranges::pop_heap(deadlines, std::greater<>());
    deadlines.pop_back();
  }
}

bool Wakeups::has_period_ended(Time end) const {
  if (plan_.plan.window.periods == 1) return false;
  const Distance time = plan_.distance_at(end);
  const Row last = key_->partition().end - 1;
  return has_watermark_reached(prepared_, time) ||
         first_row_from(prepared_, time, {last, last + 1}) == last;
}

std::optional<size_t> Wakeups::next_due() {
  const OpenWindows& open = key_->progress.open;
  for (;;) {
    for (; slot_ < open.slots() && open[slot_].id.first <= due_until_; ++slot_) {
      if (!open[slot_].is_finished()) return slot_++;
    }
    while (!due_.empty() && due_.top() <= due_until_) due_.pop();
    if (due_.empty()) return std::nullopt;
    due_until_ = due_.top();
    slot_ = open.slot_from(due_until_);
  }
}

void Wakeups::await_rows(WindowId window, const Prospect& prospect, Probe& probe) {
  RowsByCode& waiting = key_->agenda->waiting;
  if (prospect.awaits_any_row || plan_.lookahead > 0)
    return waiting.append(list_code(kAnyRow, 0), window.first);
  for (const auto [variable, sees_present_match] : prospect.awaited) {
    const std::optional<Value> sought = sees_present_match && row_keys_.contains(variable)
                                            ? probe.key_sought(variable, key_->partition().end)
                                            : std::nullopt;
    if (sought && sought->present()) {
      waiting.append(list_code(kValue, variable, hash(*sought)), window.first);
    } else if (!sought || plan_.plan.conditions[variable].residual_can_fail) {
      waiting.append(list_code(kVariable, variable), window.first);
    }
  }
}

void Wakeups::await_window(WindowId window, Row earlier) {
  key_->agenda->waiting.append(list_code(kWindow, 0, earlier), window.first);
}

void Wakeups::await_end_of_run(WindowId window) {
  const bool gates_may_change = plan_.lookahead > 0;
  key_->agenda->waiting.append(list_code(gates_may_change ? kAnyRow : kEndOfRun, 0), window.first);
}

void Wakeups::await_deadline(const OpenWindow& window) {
  if (plan_.plan.window.closes_in_order()) return;
  const Distance closing =
      splitter_->closing(key_->partition(), key_->placed(window.id), window.reported);
  key_->agenda->deadlines.emplace_back(plan_.time_reaching(closing), window.id.first);
  std::ranges::push_heap(key_->agenda->deadlines, std::greater<>());
}

void Wakeups::release(Row first) {
  if (key_->agenda) wake(list_code(kWindow, 0, first));
}

bool Wakeups::is_indexable(Row first_new) const {
  return !row_keys_.empty() &&
         first_new - key_->progress.frontier() > plan_.options.few_windows * kRowsPerWindow;
}

bool Wakeups::add_agenda_if_busy(Row first_new) {
  const OpenWindows& open = key_->progress.open;
  if (key_->agenda || !prepared_.accelerators.index) return false;
  if (open.size() <= plan_.options.few_windows && !is_indexable(first_new)) return false;
  key_->agenda = std::make_unique<Agenda>();
  for (Pursuit& pursuit : key_->pursuits) pursuit.claim = Pursuit::Claim::Unlisted;
  open.for_each([&](const OpenWindow& window) {
    key_->agenda->waiting.append(list_code(kAnyRow, 0), window.id.first);
    await_deadline(window);
  });
  return true;
}

// It starts afresh when most of its rows have been passed.
void Wakeups::grow_index() {
  const auto has_index = [&](const auto& entry) {
    return prepared_.conditions[entry.first].index.has_value();
  };
  if (row_keys_.empty() || std::ranges::all_of(row_keys_, has_index)) return;
  GrowingIndex& index = key_->agenda->index;
  const Row frontier = key_->progress.frontier();
  if (2 * (frontier - index.rows.begin) >= index.rows.size()) {
    index = {std::vector<GrowingIndex::Variable>(prepared_.conditions.size()),
             {frontier, frontier}};
  }
  const Extent rows{key_->placed(index.rows.end), key_->partition().end - plan_.lookahead};
  if (rows.size() <= 0) return;
  for (auto& [variable, keys] : row_keys_) {
    GrowingIndex::Variable& own = index.variables[variable];
    keys.for_each(prepared_.conditions[variable].gate, rows, [&](Row row, RowKeys::Code code) {
      if (code) own.rows.append(*code, row - key_->origin);
      if (!code) own.last_keyless = row - key_->origin;
    });
  }
  index.rows.end += rows.size();
}

// Sweeps are spaced so that they cost a constant for each entry.
void Wakeups::end() {
  if (!key_->agenda) return;
  const OpenWindows& open = key_->progress.open;
  const int64_t few = plan_.options.few_windows;
  if (2 * open.size() <= few && !is_indexable(key_->progress.rows)) return key_->agenda.reset();
  Agenda& agenda = *key_->agenda;
  agenda.most_windows = std::max(agenda.most_windows, open.size());
  const bool has_grown = agenda.entries() > 2 * agenda.entries_after_sweep + 4 * few;
  if (!has_grown && 4 * open.size() >= agenda.most_windows) return;
  const auto is_finished = [&](Row first) { return !open.has(first); };
  agenda.waiting.sweep(is_finished);
  agenda.claims.sweep(is_finished);
  std::erase_if(agenda.deadlines, [&](Agenda::Deadline each) { return is_finished(each.second); });
  std::ranges::make_heap(agenda.deadlines, std::greater<>());
  agenda.entries_after_sweep = agenda.entries();
  agenda.most_windows = open.size();
}

}  // namespace spectre
