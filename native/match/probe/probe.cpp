#include "match/probe/probe.hpp"

namespace spectre {
namespace {

// Texts and lists of aggregates can reuse an address, so these always count as changed.
bool holds_already(const Register& input, const Value& value) {
  if (!value.present()) return value.null() && (input.nulls & 1) != 0;
  if ((input.present() & 1) == 0) return false;
  return (value.kind == Kind::Int || value.kind == Kind::Float) &&
         std::memcmp(input.values, &value.integer, 8) == 0;
}

}  // namespace

Probe::Probe(const Prepared& prepared, View& view, PartialMatch& match, Meter& meter)
    : prepared_(prepared),
      conditions_(prepared.conditions.data()),
      view_(view),
      match_(match),
      meter_(meter),
      evaluations_(prepared.conditions.size()),
      gates_(prepared, view.committed(), meter) {}

void Probe::on_new_rows() {
  gates_.on_new_rows();
  for (const std::unique_ptr<Evaluation>& evaluation : evaluations_) {
    if (!evaluation) continue;
    evaluation->revision = 0;
    evaluation->cursors = {};
    if (evaluation->direct) evaluation->direct->forget_rows();
  }
}

void Probe::add_evaluation(VariableId variable) {
  const Condition& condition = conditions_[variable];
  Evaluation& evaluation = *(evaluations_[variable] = std::make_unique<Evaluation>());
  if (condition.whole) evaluation.whole.emplace(*condition.whole);
  if (condition.single) evaluation.single.emplace(*condition.single);
  if (condition.block)
    evaluation.direct = DirectTest::of(evaluation.block.emplace(*condition.block));
  if (condition.run) evaluation.run.emplace(*condition.run);
  if (condition.match_key) evaluation.match_key.emplace(*condition.match_key);
}

const Register& Probe::run_on_match(Evaluator& evaluator, MatchReader& reader, Row row) {
  const Program& program = evaluator.program();
  for (const int input : program.inputs()) {
    evaluator[input].store(0, reader.value(program.instructions()[input].id, row));
  }
  evaluator.run_on_inputs();
  evaluator.run_on_rows(row);
  return evaluator.result();
}

const Register& Probe::run_on_row(Evaluator& evaluator, VariableId variable, Row row) {
  meter_.tick();
  if (evaluator.program().inputs().empty() || sees_first_row_only(variable)) {
    return run_on_match(evaluator, match_.reader(), row);
  }
  match_.read_with(row, variable,
                   [&](MatchReader& reader) { run_on_match(evaluator, reader, row); });
  return evaluator.result();
}

bool Probe::bind_if_holds(Label label, Row row) {
  const Condition& condition = conditions_[label.variable];
  if (!condition.single || condition.doubt) {
    if (!holds(label.variable, row)) return false;
    match_.bind(word_of(row), bit_of(row), label);
    return true;
  }
  if ((condition.gate[word_of(row)] & bit_of(row)) == 0) return false;
  meter_.tick();
  match_.bind(word_of(row), bit_of(row), label);
  const Register& result =
      run_on_match(*evaluation_of(label.variable).single, match_.reader(), row);
  if (result.is_true() & 1) return true;
  match_.drop_after(row - 1);
  if (result.failed & 1) raise(label.variable, row);
  return false;
}

Hits Probe::sift_run(VariableId variable, Word word, Mask lanes) {
  lanes &= lanes_before(lanes & ~conditions_[variable].gate[word]);
  return lanes == 0 ? Hits() : run_along(*evaluation_of(variable).run, variable, word, lanes);
}

Mask Probe::sift_exit(VariableId variable, VariableId running, Word word, Mask lanes) {
  const Condition& condition = conditions_[variable];
  const Mask candidates = lanes & condition.gate[word];
  if (candidates == 0 || !condition.single) return candidates;
  const Program& program = condition.exits.at(running);
  Evaluator& exit = evaluation_of(variable).exits.try_emplace(running, program).first->second;
  const Hits hits = run_along(exit, variable, word, lanes);
  return candidates & (hits.holds | hits.raises);
}

Hits Probe::run_along(Evaluator& run, VariableId variable, Word word, Mask lanes) {
  constexpr int kLanesPerStep = 4;
  meter_.tick(1 + std::popcount(lanes) / kLanesPerStep);
  const Row first = lowest_row(word, lanes);
  for (const int input : run.program().inputs()) {
    const Instruction& instruction = run.program().instructions()[input];
    if (!instruction.varying) {
      match_.read_with(first, variable, [&](MatchReader& reader) {
        run[input].store(0, reader.value(instruction.id, first));
      });
    } else if (!match_.reader().preview(instruction.id, variable, word, lanes, run[input])) {
      return {.raises = lanes};
    }
  }
  run.run_on_inputs(lanes);
  run.run_on_rows(first_row(word), lanes);
  return {lanes & run.result().is_true(), lanes & run.result().failed};
}

void Probe::raise(VariableId variable, Row row) {
  Evaluator& whole = *evaluation_of(variable).whole;
  whole.raise(run_on_row(whole, variable, row), 0, row);
}

// Loads the block evaluator with what the rows from `row` on see of the match.
Probe::Evaluation& Probe::focus(VariableId variable, Row row) {
  Evaluation& evaluation = evaluation_of(variable);
  const bool is_fixed = sees_first_row_only(variable);
  const uint64_t revision = is_fixed ? match_.first_revision() : match_.revision();
  if (evaluation.revision == revision) return evaluation;
  bool changed = evaluation.revision == 0;
  evaluation.revision = revision;
  evaluation.block_applies = evaluation.firsts_are_fixed = true;
  Evaluator& block = *evaluation.block;
  const auto load = [&](MatchReader& reader) {
    for (const int input : block.program().inputs()) {
      const Value value = reader.value(block.program().instructions()[input].id, row);
      if (holds_already(block[input], value)) continue;
      block[input].store(0, value);
      changed = true;
    }
  };
  if (is_fixed) {
    load(match_.reader());
  } else {
    match_.read_with(row, variable, [&](MatchReader& reader) {
      for (const Place& first : conditions_[variable].own_firsts) {
        const Row located = reader.locate(first, row);
        evaluation.block_applies &= located != row;
        evaluation.firsts_are_fixed &= located != row && located != kNoRow;
      }
      load(reader);
    });
  }
  if (changed) {
    block.run_on_inputs();
    evaluation.evaluated.word = evaluation.scanned.word = -1;
    if (evaluation.direct) evaluation.direct->forget_rows();
  }
  return evaluation;
}

Hits Probe::evaluate(VariableId variable, Word word, Mask candidates, Mask hidden) {
  const Condition& condition = conditions_[variable];
  Evaluation& evaluation = evaluation_of(variable);
  Hits hits{.holds = candidates};
  if (condition.doubt) {
    hits.holds &= ~condition.doubt[word];
    hits.missed = hidden & condition.doubt[word];
    for_each_lane(candidates & condition.doubt[word] & ~hidden, [&](int lane) {
      const Register& result = run_on_row(*evaluation.whole, variable, first_row(word) + lane);
      // Only a function that is not deterministic can make it true now, which `raise` reports.
      hits.raises |= ((result.failed | result.is_true()) & 1) << lane;
    });
  }
  if (evaluation.block && focus(variable, lowest_row(word, candidates)).block_applies) {
    const Register& result = run_on_block(evaluation, word, hits.holds);
    hits.raises |= hits.holds & result.failed;
    hits.holds &= result.is_true();
  } else if (evaluation.single) {
    Mask untested = hits.holds & ~hidden;
    hits.holds &= hidden;
    for (; untested != 0; untested &= untested - 1) {
      const Register& result = run_on_row(*evaluation.single, variable, lowest_row(word, untested));
      if (result.failed & 1) hits.raises |= lowest_bit(untested);
      if (result.is_true() & 1) hits.holds |= lowest_bit(untested);
      if ((result.failed | result.is_true()) & 1) break;
    }
  }
  hits.missed |= (hits.holds | hits.raises) & hidden;
  return {hits.holds & ~hidden, hits.raises & ~hidden, hits.missed};
}

Hit Probe::find(VariableId variable, Row from, Row to) {
  if (from >= to) return {to};
  if (is_indexed(conditions_[variable])) {
    if (const std::optional<Hit> hit = find_by_index(variable, from, to)) return *hit;
  }
  const bool in_blocks = conditions_[variable].block && focus(variable, from).block_applies;
  const Word end = words_for(to);
  for (Word word = word_of(from); word < end;
       word = in_blocks ? next_stable_word(variable, word + 1, end)
                        : gates_.next_word(variable, word + 1, end)) {
    meter_.tick();
    const Mask lanes = lanes_within(word, from, to);
    const Hits hits = in_blocks ? sift_stable(variable, word, lanes) : sift(variable, word, lanes);
    const Mask first = lowest_bit(hits.holds | hits.raises);
    view_.note(word, first, hits.missed & lanes_before(first));
    if (first != 0) return {lowest_row(word, first), (hits.raises & first) != 0};
  }
  return {to};
}

Row Probe::next_visible(Row from, Row to) {
  if (!prepared_.plan.consumes) return std::min(from, to);
  for (Word word = word_of(from); from < to && first_row(word) < to; ++word) {
    const Mask lanes = lanes_within(word, from, to) & ~view_.gone(word);
    const Mask first = lowest_bit(lanes & ~view_.assumed(word));
    view_.note(word, first, lanes & lanes_before(first));
    if (first != 0) return lowest_row(word, first);
    meter_.tick();
  }
  return to;
}

}  // namespace spectre
