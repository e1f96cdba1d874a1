#include "input/index/rule_index.hpp"

#include <map>

#include "input/index/node_numbers.hpp"

namespace spectre {
namespace {

using Subject = std::pair<int, Requirement::Form>;

Subject subject_of(const Requirement& requirement) {
  return {requirement.column, requirement.form};
}

// Without events to go by: named values select better than substrings, and those than ranges. Among
// equals, the column of which the rules name the most values is likely to have the most.
class Chooser {
 public:
  void note(const Requirement& requirement) {
    Interner<uint64_t>& named = named_[subject_of(requirement)];
    for (const std::string_view text : requirement.texts) named.intern(Hasher()(text));
    for (const KeyRange range : requirement.ranges)
      named.intern(mix(mix(0, range.least), range.greatest));
  }

  const Requirement* best(const std::vector<Requirement>& choices) const {
    const auto merit = [&](const Requirement& each) {
      const auto is_point = [](KeyRange range) { return range.least == range.greatest; };
      const bool is_listed = std::ranges::all_of(each.ranges, is_point);
      const int rank = each.form == Requirement::Form::Substrings ? 1 : is_listed ? 2 : 0;
      return std::pair(rank, named_.at(subject_of(each)).size());
    };
    return choices.empty() ? nullptr : &*std::ranges::max_element(choices, {}, merit);
  }

 private:
  std::map<Subject, Interner<uint64_t>> named_;
};

struct Analysed {
  std::vector<NodeId> terms;
  std::vector<Requirement> choices;
  const Requirement* chosen = nullptr;
};

std::vector<Analysed> analyse_all(std::span<const FilterUse> uses) {
  std::vector<Analysed> all(uses.size());
  Chooser chooser;
  for (size_t use = 0; use < uses.size(); ++use) {
    all[use].terms = terms_of(*uses[use].graph, uses[use].filter.node, Op::And);
    all[use].choices = requirements_of(*uses[use].graph, all[use].terms);
    for (Requirement& choice : all[use].choices) {
      choice.column = uses[use].columns[choice.column];
      chooser.note(choice);
    }
  }
  for (Analysed& each : all) each.chosen = chooser.best(each.choices);
  return all;
}

}  // namespace

RuleIndex::RuleIndex(std::span<const FilterUse> uses) {
  const std::vector<Analysed> analysed = analyse_all(uses);
  std::map<Subject, std::vector<const Requirement*>> by_subject;
  for (const Analysed& each : analysed) {
    if (each.chosen) by_subject[subject_of(*each.chosen)].push_back(each.chosen);
  }
  std::map<Subject, int> index_of;
  for (const auto& [subject, requirements] : by_subject) {
    index_of[subject] = static_cast<int>(columns_.size());
    columns_.emplace_back(requirements);
  }

  NodeNumbers nodes;
  std::unordered_map<std::string, int> known;
  const auto add = [&](const IndexedFilter& filter) {
    const FilterUse& use = filter.source;
    Signature signature;
    signature.add(filter.column_index, filter.takes_nulls, use.filter.null_is_doubt,
                  filter.slots.size());
    for (const Extent slots : filter.slots) signature.add(slots);
    for (const NodeId test : filter.tests) signature.add(nodes.of(*use.graph, use.columns, test));
    const int number = std::move(signature).number_in(known);
    if (number == std::ssize(filters_)) filters_.push_back(filter);
    ++filters_[number].uses;
    return number;
  };
  for (size_t use = 0; use < uses.size(); ++use) {
    const Graph& graph = *uses[use].graph;
    const Filter own = uses[use].filter;
    IndexedFilter filter{uses[use]};
    std::vector<NodeId> tests = analysed[use].terms;
    if (const Requirement* chosen = analysed[use].chosen) {
      filter.column_index = index_of[subject_of(*chosen)];
      filter.form = chosen->form;
      filter.slots = columns_[filter.column_index].slots_of(*chosen);
      filter.takes_nulls = own.null_is_doubt || graph.nodes[own.node].can_fail;
      std::erase_if(tests, [&](NodeId term) { return std::ranges::count(chosen->settles, term); });
      IndexedFilter base = filter;
      base.source.filter = {kNoNode, base.takes_nulls};
      if (!tests.empty()) filter.base = add(base);
    }
    filter.sees_order = std::ranges::any_of(graph.reachable(tests), &Node::sees_order);
    filter.tests = std::move(tests);
    numbers_.push_back(add(filter));
  }
}

}  // namespace spectre
