// The events, grouped by key and in order, with a bitmap for each filter.
//
// Nothing here belongs to one query: it knows no pattern, window or consumed row.
#pragma once

#include <map>

#include "input/gates.hpp"

namespace spectre {

using Gates = std::map<Filter, std::shared_ptr<Gate>>;

// Those that are read in order, once there are the gates.
std::set<int> columns_read(const InputPlan& plan, const Demands& demands, const Gates& gates);

// What a caller that wants only the matches leaves open.
struct Latitude {
  int64_t bucketed_rows = kEndless;  // From so many rows on, partitions may come in any order ...
  bool ignores_other_rows = false;   // ... and without the rows that pass no filter.
};

class Input {
 public:
  // `events` has its rows, columns, offset and openness set.
  Input(const InputPlan& plan, const Demands& demands, Table events, const Kernels& chosen,
        Team& team, Latitude latitude = {});
  // For rows that are in order already. Other inputs may have the same gates.
  Input(const InputPlan& plan, Table ordered, Gates gates, const Kernels& chosen)
      : kernels(chosen), table(std::move(ordered)), plan_(plan), gates_(std::move(gates)) {}
  Input(const Input&) = delete;

  Program compile(std::span<const NodeId> roots, Shape shape) const {
    return Program(plan_.graph, table, roots, shape, kernels);
  }
  // In blocks, with a result for each gate.
  Program compile(std::span<Gate* const> gates) const;

  const Gate& gate(Filter filter) const { return *gates_.at(filter); }
  std::vector<Gate*> gates();

  const Kernels& kernels;
  Table table;
  int64_t dropped_rows = 0;

 private:
  bool can_precede_order(const Gate& gate) const;
  Bitmap find_usable(std::span<Gate* const> gates, Team& team) const;
  void evaluate(std::span<Gate* const> gates, Team& team) const;
  void reorder_columns(Demands demands, std::span<Gate* const> pending, Team& team);

  const InputPlan& plan_;
  Gates gates_;
};

}  // namespace spectre
