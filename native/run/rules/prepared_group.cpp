#include "run/rules/prepared_group.hpp"

namespace spectre {

bool suits_projection(const Arrangement& arrangement, const RuleGroup& group) {
  const RuleInput& input = arrangement.input;
  const auto is_sparse = [&](int filter) {
    return input.is_sparse(filter) && !input.filter(filter).sees_order;
  };
  return std::ranges::all_of(group, [&](int number) {
    const RulePlan& rule = input.rules[number];
    // A time that cannot be measured on is an error in any row.
    return rule.ignores_other_rows && std::ranges::all_of(rule.filters, is_sparse) &&
           arrangement.has_sound_times(rule);
  });
}

PreparedGroup::PreparedGroup(Arrangement& arrangement, const RuleGroup& group, bool projects,
                             Team& team) {
  const RuleInput& input = arrangement.input;
  std::set<int> filters;
  for (const int rule : group)
    filters.insert(input.rules[rule].filters.begin(), input.rules[rule].filters.end());
  std::map<int, std::shared_ptr<Gate>> gates;
  if (projects) {
    gates = projection_.emplace(arrangement, filters, team.interrupt()).gates;
  } else {
    for (const int filter : filters) gates[filter] = arrangement.gate(filter, team);
  }

  for (const int number : group) {
    const RulePlan& rule = input.rules[number];
    const Plan& plan = *rule.plan;
    Gates own;
    for (size_t i = 0; i < rule.filters.size(); ++i)
      own[plan.conditions[i].gate()] = gates[rule.filters[i]];
    Table table = projects ? projection_->table() : arrangement.table();
    table.has_sound_times = arrangement.has_sound_times(rule);
    for (const int column : rule.columns)
      table.columns.emplace_back(input.table.columns[column].kind());
    for (const int column : columns_read(plan, demands_of(plan), own))
      table.columns[column] = projects ? projection_->column(rule.columns[column])
                                       : arrangement.column(rule.columns[column], team);
    Input& ready = inputs_.emplace_back(plan, std::move(table), std::move(own), input.kernels);
    Prepared& prepared =
        prepared_.emplace_back(plan, ready, input.accelerators, team, Prepared::Rows::Final);
    members_.push_back(&prepared);
  }
}

}  // namespace spectre
