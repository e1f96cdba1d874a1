#include "match/probe.hpp"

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
      gaps_(prepared.conditions.size()) {}

void Probe::on_new_rows() {
  std::ranges::fill(gaps_, Extent{});
  for (const std::unique_ptr<Evaluation>& evaluation : evaluations_) {
    if (evaluation) evaluation->revision = 0;
  }
}

Probe::Evaluation& Probe::evaluation_of(VariableId variable) {
  std::unique_ptr<Evaluation>& evaluation = evaluations_[variable];
  if (evaluation) [[likely]]
    return *evaluation;
  const Condition& condition = conditions_[variable];
  evaluation = std::make_unique<Evaluation>();
  if (condition.whole) evaluation->whole.emplace(*condition.whole);
  if (condition.single) evaluation->single.emplace(*condition.single);
  if (condition.block) evaluation->block.emplace(*condition.block);
  if (condition.match_key) evaluation->match_key.emplace(*condition.match_key);
  return *evaluation;
}

const Register& Probe::run_on_row(Evaluator& evaluator, VariableId variable, Row row) {
  meter_.tick();
  const Program& program = evaluator.program();
  const auto run = [&](MatchReader& reader) {
    for (const int input : program.inputs()) {
      evaluator[input].store(0, reader.value(program.instructions()[input].id, row));
    }
    evaluator.run_on_inputs();
    evaluator.run_on_rows(row);
  };
  if (program.inputs().empty()) {
    run(match_.reader());
  } else {
    match_.read_with(row, variable, run);
  }
  return evaluator.result();
}

void Probe::raise(VariableId variable, Row row) {
  Evaluator& whole = *evaluation_of(variable).whole;
  whole.raise(run_on_row(whole, variable, row), 0, row);
}

// Loads the block evaluator with what the rows from `row` on see of the match.
void Probe::focus(VariableId variable, Evaluation& evaluation, Row row) {
  if (evaluation.revision == match_.revision()) return;
  bool changed = evaluation.revision == 0;
  evaluation.revision = match_.revision();
  Evaluator& block = *evaluation.block;
  match_.read_with(row, variable, [&](MatchReader& reader) {
    evaluation.block_applies = evaluation.firsts_are_fixed = true;
    for (const Place& first : conditions_[variable].own_firsts) {
      const Row located = reader.locate(first, row);
      evaluation.block_applies &= located != row;
      evaluation.firsts_are_fixed &= located != row && located != kNoRow;
    }
    for (const int input : block.program().inputs()) {
      const Value value = reader.value(block.program().instructions()[input].id, row);
      if (holds_already(block[input], value)) continue;
      block[input].store(0, value);
      changed = true;
    }
  });
  if (!changed) return;
  block.run_on_inputs();
  evaluation.evaluated.word = -1;
}

bool Probe::is_stable(VariableId variable, Row next) {
  const Condition& condition = conditions_[variable];
  if (!condition.single) return true;
  if (!condition.block || condition.follows_itself || condition.index) return false;
  Evaluation& evaluation = evaluation_of(variable);
  focus(variable, evaluation, next);
  return evaluation.firsts_are_fixed;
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
  if (evaluation.block) focus(variable, evaluation, lowest_row(word, candidates));
  if (evaluation.block_applies) {
    Evaluator& block = *evaluation.block;
    if (evaluation.evaluated.word != word || (hits.holds & ~evaluation.evaluated.bits) != 0) {
      const bool by_row = block.program().works_by_row();
      evaluation.evaluated = {word, by_row ? hits.holds : kAll};
      meter_.tick(by_row ? std::popcount(hits.holds) : 1);
      block.run_on_rows(first_row(word), evaluation.evaluated.bits);
    }
    hits.raises |= hits.holds & block.result().failed;
    hits.holds &= block.result().is_true();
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
  if (conditions_[variable].index) {
    if (const std::optional<Hit> hit = find_by_index(variable, from, to)) return *hit;
  }
  const Word end = words_for(to);
  for (Word word = word_of(from); word < end; word = next_word(variable, word + 1, end)) {
    meter_.tick();
    const Hits hits = sift(variable, word, lanes_within(word, from, to));
    const Mask first = lowest_bit(hits.holds | hits.raises);
    view_.note(word, first, hits.missed & lanes_before(first));
    if (first != 0) return {lowest_row(word, first), (hits.raises & first) != 0};
  }
  return {to};
}

// Gives up where the key is so common that blocks are faster.
std::optional<Hit> Probe::find_by_index(VariableId variable, Row from, Row to) {
  constexpr int64_t kRowsPerCandidate = 32;
  if (to - from < 4 * kLanes) return std::nullopt;
  Evaluation& evaluation = evaluation_of(variable);
  focus(variable, evaluation, from);
  if (!evaluation.block_applies) return std::nullopt;
  const std::span<const Row> rows = conditions_[variable].index->rows_like(
      run_on_row(*evaluation.match_key, variable, from).load(0));
  auto next = std::ranges::lower_bound(rows, from);
  const int64_t too_many = (to - from) / kRowsPerCandidate;
  if (rows.end() - next > too_many && next[too_many] < to) return std::nullopt;
  for (; next != rows.end() && *next < to; ++next) {
    const Word word = word_of(*next);
    const Mask bit = bit_of(*next);
    meter_.tick();
    if (view_.gone(word) & bit) continue;
    if ((run_on_row(*evaluation.single, variable, *next).is_true() & 1) == 0) continue;
    const Mask missed = view_.assumed(word) & bit;
    view_.note(word, bit & ~missed, missed);
    if (missed == 0) return Hit{*next};
  }
  return Hit{to};
}

Word Probe::cross_gap(VariableId variable, Word from, Word to) {
  const Mask* gate = conditions_[variable].gate;
  Extent& gap = gaps_[variable];
  Word word = from;
  const auto scan = [&](Word limit) {
    const Word before = word;
    while (word < limit && (gate[word] & ~view_.committed()[word]) == 0) ++word;
    meter_.tick((word - before) / 8);
  };
  if (word < gap.begin) scan(std::min(to, gap.begin));
  const bool joins = gap.begin <= word && word <= gap.end && prepared_.accelerators.memo;
  if (joins) word = gap.end;
  scan(to);
  if (joins) {
    gap = {std::min(from, gap.begin), word};
  } else if (word - from > 2 && (word - from > gap.size() || from > gap.end)) {
    gap = {from, word};
  }
  return std::min(word, to);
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
