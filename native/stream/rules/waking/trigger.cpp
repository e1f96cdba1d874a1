#include "stream/rules/waking/trigger.hpp"

#include "match/pattern/code.hpp"
#include "match/pattern/stages.hpp"

namespace spectre {
namespace {

constexpr size_t kMostStages = 64;

// False if one of them has none.
bool list_filters(std::span<const int> wanted, std::span<const Sieved> conditions,
                  std::vector<FilterId>& filters) {
  for (const int condition : wanted) filters.push_back(conditions[condition].filter);
  std::ranges::sort(filters);
  filters.erase(std::unique(filters.begin(), filters.end()), filters.end());
  return std::erase(filters, kNoFilter) == 0;
}

}  // namespace

Trigger::Trigger(const Term& term, uint32_t its_pool, std::span<const Sieved> conditions)
    : lifespan(term.edition->plan.lifespan),
      edition(term.edition->number),
      pool(its_pool),
      is_superseded(term.until.has_value()),
      cost(term.edition->cost.get()) {
  const StreamPlan& plan = term.edition->plan;
  const Plan& query = plan.plan;
  const WindowPlan& window = query.window;
  const Code code(query.pattern, query.contiguous);
  const bool gives_every_row =
      code.fewest_rows() == 0 || query.rows == RowsPerMatch::AllWithUnmatched;
  const std::vector<int> opening =
      window.when >= 0 ? std::vector{window.when} : code.first_variables();
  opens_at_any_row = window.opens == WindowPlan::Opens::Every || gives_every_row ||
                     !list_filters(opening, conditions, openers);
  if (opens_at_any_row) openers.clear();
  awaits_any_row =
      !list_filters(plan.awaited, conditions, awaited) || query.contiguous || plan.lookahead > 0;

  std::vector<VariableId> needed;
  list_stages(query.pattern, kMostStages, needed);
  first_row_is_bound = window.anchored() && !needed.empty() && opening == std::vector{needed[0]};
  for (const VariableId variable : std::span(needed).subspan(first_row_is_bound)) {
    if (conditions[variable].filter != kNoFilter) stages.push_back(conditions[variable].filter);
  }
  std::vector<int> waking;
  for (int each = 0; each < std::ssize(conditions); ++each) {
    if (conditions[each].may_raise || each == window.until) waking.push_back(each);
    if (conditions[each].filter != kNoFilter) filters.push_back(conditions[each].filter);
  }
  // A contiguous window without a size would hold its rows for ever, though the next one ends it.
  const bool is_endless = query.contiguous && window.measure == WindowPlan::Measure::None;
  sleeps = list_filters(waking, conditions, wakers) && !stages.empty() && !gives_every_row &&
           !is_endless && window.closes_in_order() && !plan.hops_in(WindowPlan::Measure::Events);
}

}  // namespace spectre
