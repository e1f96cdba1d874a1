// A lambda over the items of lists. Its body is a program of its own, with an item in each lane.
//
// It is called as a host function of two lists: the items, and the values that the body captures.
// In the body, column 0 is the item and the others are those values. The first of them is the state
// of a reduction.
#pragma once

#include <mutex>

#include "expr/evaluator.hpp"

namespace spectre {

class Loop {
 public:
  enum class Form { Transform, Filter, Any, Reduce };

  Loop(Form form, Graph body, NodeId root);

  void operator()(std::span<const Value> args, std::span<Value> results, Arena& arena) const;

 private:
  std::unique_ptr<Evaluator> borrow() const;

  Form form_;
  Graph body_;
  Table no_rows_;
  Program program_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Evaluator>> idle_;
};

}  // namespace spectre
