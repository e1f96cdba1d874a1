#include "match/pattern/lookahead.hpp"

#include <algorithm>

namespace spectre {
namespace {

constexpr int64_t kMostVariables = 64;

// Bit p stands for row p, or for the point before it. There is one for the point after the last.
using Bits = std::vector<Mask>;

int64_t count_variables(const Pattern& pattern) {
  int64_t count = std::ssize(pattern.variables);
  for (const Pattern& child : pattern.children) count += count_variables(child);
  return count;
}

void unite(Bits& bits, const Bits& more) {
  bits.resize(more.size());
  for (size_t word = 0; word < more.size(); ++word) bits[word] |= more[word];
}

// The points of `here` that have a point of `there` at `distance` after them.
Bits followed_by(const Bits& here, const Bits& there, int64_t distance) {
  Bits result(here.size());
  const size_t words = word_of(distance), lanes = distance % kLanes;
  if (words >= here.size()) return result;
  const size_t last = here.size() - 1 - words;
  for (size_t word = 0; word < last; ++word) {
    const Mask ahead = there[word + words] >> lanes | there[word + words + 1] << 1 << (63 - lanes);
    result[word] = here[word] & ahead;
  }
  result[last] = here[last] & there.back() >> lanes;
  return result;
}

// These three give the points from which some consecutive `rows` lead to a point of `goal`.

Bits through_exactly(int64_t count, Bits rows, Bits goal) {
  for (int64_t length = 1; count > 0; count /= 2, length *= 2) {
    if (count % 2 == 1) goal = followed_by(rows, goal, length);
    if (count > 1) rows = followed_by(rows, rows, length);
  }
  return goal;
}

Bits through_any(const Bits& rows, Bits goal) {
  Mask carry = 0;
  for (size_t word = goal.size(); word-- > 0;) {
    Mask runs = rows[word], reached = goal[word] | (runs & carry << 63);
    for (int length = 1; length < kLanes; length *= 2) {
      reached |= runs & reached >> length;
      runs &= runs >> length;
    }
    carry = goal[word] = reached;
  }
  return goal;
}

Bits through_at_most(int64_t count, const Bits& rows, Bits goal) {
  if (count >= first_row(std::ssize(rows))) return through_any(rows, std::move(goal));
  for (int64_t covered = 0; covered < count;) {
    const int64_t more = std::min(covered + 1, count - covered);
    unite(goal, through_exactly(more, rows, goal));
    covered += more;
  }
  return goal;
}

class Analysis {
 public:
  Analysis(std::span<const Mask* const> filters, std::span<const Row> bounds)
      : filters_(filters), rows_(bounds.back()), inner_(words_for(rows_ + 1), kAll) {
    for (const Row end : bounds.subspan(1)) inner_[word_of(end - 1)] &= ~bit_of(end - 1);
    found_.usable.resize(filters.size());
  }

  Lookahead run(const Pattern& pattern) {
    found_.starts = before(pattern, Bits(words_for(rows_ + 1), kAll));
    return std::move(found_);
  }

 private:
  // The points from which `pattern` may match and end on a point of `goal`.
  Bits before(const Pattern& pattern, Bits goal) {
    using enum Pattern::Op;
    if (pattern.op == Variable || pattern.op == Set) {
      const int64_t members = std::ssize(pattern.variables);
      return before_run(pattern, members, members, goal);
    }
    if (pattern.op == Repeat && pattern.children[0].op == Variable) {
      return before_run(pattern.children[0], pattern.minimum, pattern.maximum, goal);
    }
    if (pattern.op == Sequence || pattern.op == Exclude || pattern.children.empty()) {
      for (size_t i = pattern.children.size(); i-- > 0;) {
        goal = before(pattern.children[i], std::move(goal));
      }
      return goal;
    }
    Bits points = pattern.op == Repeat && pattern.minimum == 0 ? goal : Bits();
    if (pattern.op == Permute || pattern.maximum > 1)
      goal = through_any(leading_on(rows_of(pattern), goal), goal);
    for (const Pattern& child : pattern.children) unite(points, before(child, goal));
    return points;
  }

  Bits before_run(const Pattern& leaf, int64_t least, int64_t most, const Bits& goal) {
    const Bits rows = leading_on(rows_of(leaf), goal);
    const Bits onward = most > 1 ? through_any(rows, goal) : goal;
    for (const VariableId variable : leaf.variables) {
      unite(found_.usable[variable], followed_by(leading_on(filter_of(variable), goal), onward, 1));
    }
    return through_exactly(
        least, rows,
        most == Pattern::kUnbounded ? onward : through_at_most(most - least, rows, goal));
  }

  // A partition's last row is of use only where the match may end, and then the goal is every
  // point.
  Bits leading_on(Bits rows, const Bits& goal) const {
    const bool may_end = (goal[word_of(rows_)] & bit_of(rows_)) != 0;
    return may_end ? rows : followed_by(rows, inner_, 0);
  }

  Bits filter_of(VariableId variable) const {
    Bits rows(words_for(rows_ + 1));
    std::copy_n(filters_[variable], words_for(rows_), rows.begin());
    return rows;
  }

  Bits rows_of(const Pattern& pattern) const {
    if (pattern.variables.size() == 1) return filter_of(pattern.variables[0]);
    Bits rows(words_for(rows_ + 1));
    for (const VariableId variable : pattern.variables) unite(rows, filter_of(variable));
    for (const Pattern& child : pattern.children) unite(rows, rows_of(child));
    return rows;
  }

  std::span<const Mask* const> filters_;
  int64_t rows_;
  Bits inner_;  // The rows that end no partition.
  Lookahead found_;
};

}  // namespace

std::optional<Lookahead> look_ahead(const Pattern& pattern, std::span<const Mask* const> filters,
                                    std::span<const Row> bounds) {
  if (count_variables(pattern) > kMostVariables) return std::nullopt;
  return Analysis(filters, bounds).run(pattern);
}

}  // namespace spectre
