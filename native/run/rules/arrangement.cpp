#include "run/rules/arrangement.hpp"

#include "input/order/grouping.hpp"
#include "window/splitter.hpp"

namespace spectre {

Arrangement::Arrangement(RuleInput& events, const RulePlan& rule, Team& team)
    : input(events),
      firsts_(events.table.rows),
      columns_(events.table.columns.size()),
      places_(events.rules.index()),
      gates_(events.rules.index()) {
  const Plan& plan = *rule.plan;
  rows_.rows = input.table.rows;
  rows_.offset = input.table.offset;
  rows_.open = input.table.open;
  for (const int column : rule.columns) rows_.columns.push_back(input.table.columns[column]);
  group_rows(rows_, plan.partition_by, team);
  sort_rows(rows_, plan.order_by, input.kernels, team);
  if (!plan.order_by.empty()) find_extreme_times(rows_.columns[plan.order_by[0].column]);

  for (size_t i = 0; i < rows_.partitions(); ++i) firsts_.set(rows_.bounds[i]);
  RowIndex partitions = 0;
  for (Word word = 0; word < words_for(rows_.rows); ++word) {
    partitions_before_.push_back(partitions);
    partitions += std::popcount(firsts_[word]);
  }
}

// The rows are in order, so only a partition's first and last can be NULL, NaN or extreme.
void Arrangement::find_extreme_times(const Column& times) {
  if (rows_.rows == 0) return;
  Value least = times.at(0), greatest = least;
  for (size_t i = 0; i < rows_.partitions() && least.present(); ++i) {
    for (const Row place : {rows_.bounds[i], rows_.bounds[i + 1] - 1}) {
      const Value time = times.at(rows_.input_row(place));
      if (least.present() && (time.null() || compare(time, least) < 0)) least = time;
      if (time.present() && compare(time, greatest) > 0) greatest = time;
    }
  }
  extreme_times_ = {least, greatest};
}

bool Arrangement::has_sound_times(const RulePlan& rule) const {
  const auto is_faulty = [&](const Value& time) {
    return Splitter::fault_of(rule.plan->window, time) != nullptr;
  };
  return !rule.plan->is_timed() || std::ranges::none_of(extreme_times_, is_faulty);
}

const Column& Arrangement::column(int number, Team& team) {
  const Column& given = input.table.columns[number];
  if (!rows_.order) return given;
  OrderedColumn& ordered = columns_[number];
  const std::lock_guard lock(ordered.mutex);
  if (!ordered.values) ordered.values = given.reordered(rows_.placement, team);
  return *ordered.values;
}

// Few candidates are tested where they lie. Otherwise the tests run on the ordered columns, and
// only a requirement that spares them most rows, or the lookup of texts, is worth its own bitmap.
std::shared_ptr<Gate> Arrangement::gate(int number, Team& team) {
  const IndexedFilter& filter = input.filter(number);
  const auto make = [&] {
    const bool is_sparse = input.is_sparse(number);
    const bool is_of_numbers = filter.form == Requirement::Form::Numbers;
    const bool is_only_required = filter.tests.empty() && !is_of_numbers;
    if ((is_sparse && !filter.sees_order) || is_only_required ||
        filter.source.filter.node == kNoNode)
      return place(passed(number, team.interrupt()), filter.source.filter);
    const bool has_base = filter.base != IndexedFilter::kNone && (is_sparse || !is_of_numbers);
    return evaluate(filter, has_base ? gate(filter.base, team).get() : nullptr, team);
  };
  return gates_.take(number, [&] { return std::pair(make(), size_t(rows_.rows) / 4); });
}

Arrangement::Passed Arrangement::passed(int filter, Interrupt& interrupt) {
  const std::shared_ptr<CandidateRows> candidates = input.candidate_rows(filter);
  const auto find_places = [&] {
    const auto places = std::make_shared<std::vector<RowIndex>>(candidates->rows());
    if (const RowIndex* place_of = rows_.placement.places.data()) {
      for (RowIndex& each : *places) each = place_of[each];
    }
    return std::pair(places, places->size() * sizeof(RowIndex));
  };
  return {candidates, input.passed(filter, *candidates, interrupt),
          places_.take(input.requirement_of(filter), find_places)};
}

std::shared_ptr<Gate> Arrangement::place(const Passed& passed, Filter filter) const {
  const auto gate = std::make_shared<Gate>(filter, rows_.rows);
  for (const RowIndex each : passed.rows->holds) gate->rows.set((*passed.places)[each]);
  for (const RowIndex each : passed.rows->in_doubt) gate->set_in_doubt((*passed.places)[each]);
  return gate;
}

std::shared_ptr<Gate> Arrangement::evaluate(const IndexedFilter& filter, const Gate* base,
                                            Team& team) {
  const FilterUse& use = filter.source;
  const std::vector<NodeId> tests = base ? filter.tests : std::vector{use.filter.node};
  Table own = table();
  own.columns.assign(use.columns.size(), Column(Kind::Bool));
  for (const Node* node : use.graph->reachable(tests)) {
    if (node->op == Op::Column) own.columns[node->column] = column(use.columns[node->column], team);
  }
  const Program program(*use.graph, own, tests, Shape::Block, input.kernels);
  const auto gate = std::make_shared<Gate>(use.filter, own.rows);
  const bool has_nulls = base && base->has_doubt;
  team.for_each_slice(own.rows, [&](Extent slice, int) {
    Evaluator evaluator(program);
    evaluator.run_on_inputs();
    for (Word word = word_of(slice.begin); first_row(word) < slice.end; ++word) {
      const Mask lanes = base ? base->rows[word] : first_lanes(slice.end - first_row(word));
      if (lanes == 0) continue;
      if (program.works_by_row()) team.interrupt().check();
      evaluator.run_on_rows(first_row(word), lanes);
      const auto [rows, doubt] = conjunction_of(evaluator, lanes, has_nulls ? base->doubt[word] : 0,
                                                use.filter.null_is_doubt);
      gate->rows[word] = rows;
      if (doubt == 0) continue;
      gate->doubt[word] = doubt;
      gate->has_doubt.store(true, std::memory_order_relaxed);
    }
  });
  return gate;
}

}  // namespace spectre
