#include "stream/rules/waking/triggers.hpp"

#include <atomic>
#include <map>
#include <set>

namespace spectre {
namespace {

std::atomic<uint64_t> triggers_made = 0;

// Four bits that few other conditions have all of.
Mask new_mark(Number edition, size_t condition) {
  const uint64_t bits = mix(mix(0, edition), condition);
  return bit_of(bits >> 40) | bit_of(bits >> 46) | bit_of(bits >> 52) | bit_of(bits >> 58);
}

template <class Visit>
void for_each_edition(std::span<const Pool* const> pools, Visit visit) {
  size_t first_use = 0;
  for (const Pool* pool : pools) {
    pool->for_each_term([&](const Term& term) {
      visit(*term.edition, first_use);
      first_use += term.edition->plan.plan.conditions.size();
    });
  }
}

}  // namespace

Triggers::Triggers(std::span<const Pool* const> all, const Kernels& chosen)
    : kernels(chosen), serial(++triggers_made) {
  std::vector<FilterUse> uses;
  size_t editions = 0;
  for_each_edition(all, [&](const Edition& edition, size_t) {
    const Plan& plan = edition.plan.plan;
    for (const ConditionPlan& condition : plan.conditions) {
      uses.push_back({&plan.graph, edition.columns, condition.gate()});
    }
    ++editions;
  });
  concerns_.resize(index_.emplace(uses).filters().size());
  triggers_.reserve(editions);
  for (size_t first_use = 0; const Pool* pool : all) {
    const size_t first = triggers_.size();
    pool->for_each_term([&](const Term& term) {
      const std::vector<Sieved> conditions = sieved(*term.edition, first_use);
      place(term.edition->number, triggers_.size());
      triggers_.emplace_back(term, static_cast<uint32_t>(pools_.size()), conditions);
      first_use += conditions.size();
    });
    const std::span<const Trigger> own = std::span(triggers_).subspan(first);
    place(pool->number, pools_.size());
    pools_.push_back({pool->number, std::ranges::any_of(own, &Trigger::awaits_any_row), own});
  }
  share_marks(all);
  list_concerns();
}

void Triggers::place(Number number, size_t at) {
  if (places_.size() <= number) places_.resize(number + 1, -1);
  places_[number] = static_cast<int32_t>(at);
}

std::vector<Sieved> Triggers::sieved(const Edition& edition, size_t first_use) const {
  const Plan& plan = edition.plan.plan;
  std::vector<Sieved> conditions;
  for (const ConditionPlan& condition : plan.conditions) {
    const FilterId number = index_->number_of(first_use++);
    const IndexedFilter& filter = index_->filters()[number];
    const Node& test = plan.graph.nodes[condition.filter];
    const bool is_untested = filter.sees_order || test.op == Op::Constant;
    const bool passes_all = is_untested && filter.column_index == IndexedFilter::kNone;
    conditions.push_back({passes_all ? kNoFilter : number,
                          condition.residual_can_fail || (is_untested && test.can_fail)});
  }
  return conditions;
}

// Rows keep their marks, so a condition keeps its own for good. Equal ones get the same.
void Triggers::share_marks(std::span<const Pool* const> all) {
  for_each_edition(all, [&](const Edition& edition, size_t use) {
    for (const Mask mark : edition.marks) concerns_[index_->number_of(use++)].mark |= mark;
  });
  for_each_edition(all, [&](Edition& edition, size_t use) {
    for (size_t at = edition.marks.size(); at < edition.plan.plan.conditions.size(); ++at) {
      Mask& mark = concerns_[index_->number_of(use + at)].mark;
      edition.marks.push_back(mark = mark != 0 ? mark : new_mark(edition.number, at));
    }
  });
}

void Triggers::list_concerns() {
  std::set<FilterId> used;
  for (const Trigger& trigger : triggers_) {
    if (trigger.opens_at_any_row) opened_by_any_row_.push_back(&trigger);
    for (const FilterId filter : trigger.openers) concerns_[filter].opened.push_back(&trigger);
    for (const FilterId filter : trigger.awaited)
      concerns_[filter].awaiting.push_back({&trigger, trigger.edition, trigger.pool});
    used.insert(trigger.filters.begin(), trigger.filters.end());
  }
  std::map<FilterId, std::vector<FilterId>> by_base;
  std::set<int> read;
  for (const ColumnIndex& column : index_->columns()) read.insert(column.column());
  for (const FilterId number : used) {
    const IndexedFilter& filter = index_->filters()[number];
    by_base[filter.base == IndexedFilter::kNone ? number : filter.base].push_back(number);
    for (const Node* node : filter.source.graph->reachable(filter.tests)) {
      if (node->op == Op::Column) read.insert(filter.source.columns[node->column]);
    }
  }
  for (auto& [base, family] : by_base) families_.push_back(std::move(family));
  columns_.assign(read.begin(), read.end());
}

}  // namespace spectre
