// The events, grouped by key and in order, with a bitmap for each filter.
//
// Nothing here belongs to one query: it knows no pattern, window or consumed row.
#pragma once

#include <map>

#include "input/gates.hpp"

namespace spectre {

class Input {
 public:
  // `events` has its rows, columns, offset and openness set.
  Input(const InputPlan& plan, const Demands& demands, Table events, const Kernels& chosen,
        Team& team);
  Input(const Input&) = delete;

  Program compile(std::span<const NodeId> roots, Shape shape) const {
    return Program(plan_.graph, table, roots, shape, kernels);
  }
  // In blocks, with a result for each gate.
  Program compile(std::span<Gate* const> gates) const;

  const Gate& gate(Filter filter) const { return gates_.at(filter); }
  std::vector<Gate*> gates();

  const Kernels& kernels;
  Table table;

 private:
  bool can_precede_order(const Gate& gate) const;
  void evaluate(std::span<Gate* const> gates, Team& team) const;
  void reorder_columns(const Demands& demands, std::span<Gate* const> pending, Team& team);

  const InputPlan& plan_;
  std::map<Filter, Gate> gates_;
};

}  // namespace spectre
