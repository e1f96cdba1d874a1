// The events of a stream by one PARTITION BY and ORDER BY. A query has one, and a rule set several.
#pragma once

#include "stream/intake/distributor.hpp"
#include "stream/repair.hpp"

namespace spectre {

struct Keying {
  Keying(StreamPlan& its_plan, TextPool& texts, Accelerators accelerators, Interrupt& interrupt,
         const Matching::Maker& make_matching)
      : plan(its_plan),
        keys(its_plan, texts, accelerators, interrupt, make_matching, false),
        distributor(its_plan, keys) {
    if (!plan.options.repairs) return;
    repair.emplace(its_plan, keys, texts, accelerators, interrupt, make_matching);
  }

  const StreamPlan& plan;
  KeySet keys;
  Distributor distributor;
  std::optional<Repair> repair;
};

// By their numbers. That of a query is 0.
using Keyings = std::map<Number, Keying>;

}  // namespace spectre
