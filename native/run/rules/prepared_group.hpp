// A share group, or a rule by itself, prepared on its own rows or on all rows of an arrangement.
#pragma once

#include <deque>

#include "match/prepared.hpp"
#include "run/rules/projection.hpp"

namespace spectre {

// Whether the group can do with its own rows, and those are few.
bool suits_projection(const Arrangement& arrangement, const RuleGroup& group);

class PreparedGroup {
 public:
  PreparedGroup(Arrangement& arrangement, const RuleGroup& group, bool projects, Team& team);

  const std::vector<const Prepared*>& members() const { return members_; }

 private:
  std::optional<Projection> projection_;
  std::deque<Input> inputs_;
  std::deque<Prepared> prepared_;
  std::vector<const Prepared*> members_;
};

}  // namespace spectre
