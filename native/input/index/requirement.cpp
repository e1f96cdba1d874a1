#include "input/index/requirement.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace spectre {
namespace {

using Form = Requirement::Form;
using Ranges = std::vector<KeyRange>;

// Of ANDs within ORs. Nodes are shared, so an unlimited descent could take exponential time.
constexpr int kDeepestNesting = 3;

// A requirement of a node: a column, or the lookup of one, whose codes count as its numbers.
struct Claim {
  NodeId subject;
  Ranges ranges = {};
  std::vector<std::string_view> substrings = {};
  std::vector<NodeId> settles = {};

  bool is_like(const Claim& other) const {
    return subject == other.subject && substrings.empty() == other.substrings.empty();
  }
};

void merge_overlaps(Ranges& ranges) {
  std::ranges::sort(ranges);
  size_t kept = 0;
  for (const KeyRange next : ranges) {
    if (kept == 0 || next.least > ranges[kept - 1].greatest) ranges[kept++] = next;
    ranges[kept - 1].greatest = std::max(ranges[kept - 1].greatest, next.greatest);
  }
  ranges.resize(kept);
}

Ranges intersection(const Ranges& left, const Ranges& right) {
  Ranges common;
  for (auto a = left.begin(), b = right.begin(); a != left.end() && b != right.end();) {
    const KeyRange both{std::max(a->least, b->least), std::min(a->greatest, b->greatest)};
    if (both.least <= both.greatest) common.push_back(both);
    ++(a->greatest < b->greatest ? a : b);
  }
  return common;
}

// The longest stretch of a LIKE pattern without a wildcard.
std::string_view longest_literal(std::string_view pattern) {
  std::string_view longest;
  for (size_t begin = 0, end; begin < pattern.size(); begin = end + 1) {
    end = std::min(pattern.find_first_of("%_", begin), pattern.size());
    if (end - begin > longest.size()) longest = pattern.substr(begin, end - begin);
  }
  return longest;
}

class Analysis {
 public:
  explicit Analysis(const Graph& graph) : graph_(graph), nodes_(graph.nodes) {}

  // A term protects only those after it, so none counts from the first that can fail.
  std::vector<Claim> of_all(std::span<const NodeId> terms, int depth) const {
    std::vector<Claim> all;
    for (const NodeId term : terms) {
      if (nodes_[term].can_fail) break;
      for (Claim& next : of_term(term, depth)) {
        const auto known = std::ranges::find_if(all, [&](auto& d) { return d.is_like(next); });
        if (known == all.end()) {
          all.push_back(std::move(next));
        } else if (next.substrings.empty()) {
          known->ranges = intersection(known->ranges, next.ranges);
          known->settles.insert(known->settles.end(), next.settles.begin(), next.settles.end());
        }
      }
    }
    return all;
  }

 private:
  std::vector<Claim> of_term(NodeId id, int depth) const {
    if (nodes_[id].op == Op::Or && depth < kDeepestNesting) return of_any(id, depth + 1);
    std::optional<Claim> claim =
        nodes_[id].op == Op::Function ? of_substring(nodes_[id]) : of_comparison(nodes_[id]);
    if (!claim) return {};
    if (nodes_[claim->subject].kind == Kind::Int) claim->settles = {id};
    return {std::move(*claim)};
  }

  std::vector<Claim> of_any(NodeId id, int depth) const {
    std::optional<std::vector<Claim>> common;
    bool is_settled = true;
    for (const NodeId choice : terms_of(graph_, id, Op::Or)) {
      const std::vector<NodeId> terms = terms_of(graph_, choice, Op::And);
      const std::vector<Claim> own = of_all(terms, depth);
      is_settled &= own.size() == 1 && own[0].settles.size() == terms.size();
      if (!common) {
        common = own;
        continue;
      }
      std::vector<Claim> kept;
      for (const Claim& next : own) {
        const auto known = std::ranges::find_if(*common, [&](auto& d) { return d.is_like(next); });
        if (known == common->end()) continue;
        Claim& wider = kept.emplace_back(std::move(*known));
        known->subject = kNoNode;
        std::ranges::copy(next.ranges, std::back_inserter(wider.ranges));
        std::ranges::copy(next.substrings, std::back_inserter(wider.substrings));
      }
      common = std::move(kept);
    }
    for (Claim& claim : *common) {
      merge_overlaps(claim.ranges);
      claim.settles.assign(is_settled, id);
    }
    return std::move(*common);
  }

  std::optional<Claim> of_comparison(const Node& test) const {
    if (test.op == Op::In && is_number(test.args[0])) {
      Claim claim{test.args[0]};
      for (const int64_t member : test.integers) claim.ranges.push_back({member, member});
      merge_overlaps(claim.ranges);
      return claim;
    }
    if (test.op != Op::Equal && test.op != Op::Less && test.op != Op::LessEqual) return {};
    const bool is_on_right = is_number(test.args[1]);
    const NodeId subject = test.args[is_on_right];
    const Node& bound = nodes_[test.args[!is_on_right]];
    if (!is_number(subject) || bound.op != Op::Constant || !bound.constant.present()) return {};
    const int64_t key = index_key(bound.constant);
    if (test.op == Op::Equal) return Claim{subject, {{key, key}}};
    KeyRange range = is_on_right ? KeyRange{.least = key} : KeyRange{.greatest = key};
    if (test.op == Op::Less && bound.kind == Kind::Int) {
      if (range.least == range.greatest) return Claim{subject};
      is_on_right ? ++range.least : --range.greatest;
    }
    return Claim{subject, {range}};
  }

  std::optional<Claim> of_substring(const Node& call) const {
    const std::string_view name = call.function->name;
    const bool is_like = name == "like" && text_of(call.args[2]) == "";
    if (!is_like && name != "contains" && name != "starts_with" && name != "ends_with") return {};
    std::string_view part = text_of(call.args[1]).value_or("");
    if (is_like) part = longest_literal(part);
    if (!is_column(call.args[0]) || part.empty()) return {};
    return Claim{call.args[0], {}, {part}};
  }

  std::optional<std::string_view> text_of(NodeId id) const {
    if (nodes_[id].op != Op::Constant || nodes_[id].texts.empty()) return {};
    return nodes_[id].texts[0];
  }

  bool is_column(NodeId id) const {
    return nodes_[id].op == Op::Column && nodes_[id].place.is_current() &&
           nodes_[id].place.shift == 0;
  }

  bool is_number(NodeId id) const {
    const Node& node = nodes_[id];
    if (node.op == Op::Lookup) return is_column(node.args[0]);
    return is_column(id) && node.kind != Kind::Bool && node.kind != Kind::Text;
  }

  const Graph& graph_;
  const std::vector<Node>& nodes_;
};

}  // namespace

int64_t index_key(const Value& number) {
  if (number.kind == Kind::Int) return number.integer;
  const double real = number.kind == Kind::Wide ? static_cast<double>(number.wide) : number.real;
  const auto bits = std::bit_cast<int64_t>(real + 0.0);  // Which makes the zeros one.
  return bits < 0 ? bits ^ std::numeric_limits<int64_t>::max() : bits;
}

std::vector<NodeId> terms_of(const Graph& graph, NodeId root, Op chain) {
  std::vector<NodeId> terms, pending{root};
  std::vector<bool> seen(root + 1);  // A term that comes again changes nothing.
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const Node& node = graph.nodes[id];
    if (node.op == chain) {
      pending.insert(pending.end(), node.args.rbegin(), node.args.rend());
    } else {
      terms.push_back(id);
    }
  }
  return terms;
}

std::vector<Requirement> requirements_of(const Graph& graph, std::span<const NodeId> terms) {
  std::vector<Requirement> all;
  for (Claim& claim : Analysis(graph).of_all(terms, 0)) {
    const Node& subject = graph.nodes[claim.subject];
    if (subject.op == Op::Column) {
      all.push_back({claim.substrings.empty() ? Form::Numbers : Form::Substrings, subject.column,
                     claim.ranges, claim.substrings, claim.settles});
    } else if (claim.ranges.empty() || claim.ranges[0].least >= 0) {  // -1 is any other text.
      Requirement& next =
          all.emplace_back(Requirement{Form::Texts, graph.nodes[subject.args[0]].column});
      next.settles = claim.settles;
      for (const KeyRange codes : claim.ranges) {
        const int64_t last = std::min<int64_t>(codes.greatest, std::ssize(subject.texts) - 1);
        for (int64_t code = codes.least; code <= last; ++code)
          next.texts.push_back(subject.texts[code]);
      }
    }
  }
  return all;
}

}  // namespace spectre
