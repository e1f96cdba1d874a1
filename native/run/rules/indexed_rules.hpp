// The plans of a rule set, with the index of their filters. It serves any number of tables.
#pragma once

#include "input/index/rule_index.hpp"
#include "match/plan.hpp"

namespace spectre {

struct RulePlan {
  const Plan* plan;
  std::vector<int> columns;  // The place of each of the plan's columns in the common table.
  // It finds the same without the rows that pass none of its filters.
  bool ignores_other_rows;
  std::vector<int> filters = {};  // The number in the index of each condition's.
};

// A share group, or a rule by itself. In the order of the set.
using RuleGroup = std::vector<int>;

class IndexedRules {
 public:
  explicit IndexedRules(std::vector<RulePlan> rules) : rules_(std::move(rules)), index_(uses()) {
    size_t use = 0;
    for (RulePlan& rule : rules_) {
      while (rule.filters.size() < rule.plan->conditions.size())
        rule.filters.push_back(index_.number_of(use++));
    }
  }
  IndexedRules(const IndexedRules&) = delete;

  const RulePlan& operator[](int rule) const { return rules_.at(rule); }
  const RuleIndex& index() const { return index_; }

 private:
  std::vector<FilterUse> uses() const {
    std::vector<FilterUse> all;
    for (const RulePlan& rule : rules_) {
      for (const ConditionPlan& condition : rule.plan->conditions)
        all.push_back({&rule.plan->graph, rule.columns, condition.gate()});
    }
    return all;
  }

  std::vector<RulePlan> rules_;
  RuleIndex index_;
};

}  // namespace spectre
