// The instructions that compute some nodes of the graph, shared by all workers.
//
// An instruction is *varying*, with 64 lanes, or *uniform*, with one. Instructions are sorted into
// stages by how often their values change, so nothing is computed again that could not have
// changed.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "columns/kernels.hpp"
#include "columns/table.hpp"
#include "expr/graph.hpp"
#include "expr/membership.hpp"

namespace spectre {

class Evaluator;
struct Register;

enum class Shape {
  Block,   // Lanes are 64 consecutive current rows; the inputs are the same for all.
  Starts,  // As Block, but each row as the first of a match, which is all that may be read of it.
  Single,  // One current row.
  Gather,  // Lanes are unrelated, and each has its own inputs. Columns are inputs too.
};

enum Stage { kConstants, kPerInputs, kPerRows, kStages };

using Operation = void (*)(Register&, Evaluator&);

struct Instruction {
  NodeId id = kNoNode;
  const Node* node = nullptr;
  Operation run = nullptr;  // Null for constants and inputs.
  std::vector<int> args;
  Stage stage = kConstants;
  bool varying = false;
  bool broadcasts = false;
  const Column* column = nullptr;
  std::optional<FusedComparison> fused;  // Then it has three arguments, in the order written.
  std::shared_ptr<const IntegerSet> integers;
  std::shared_ptr<const TextIndex> texts;
};

class Program {
 public:
  // With a `running` variable, the aggregates that include it are inputs with a value in each lane.
  Program(const Graph& graph, const Table& table, std::span<const NodeId> roots, Shape shape,
          const Kernels& kernels, int running = -1);

  const Table& table() const { return table_; }
  const Kernels& kernels() const { return kernels_; }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  // The instructions whose values come from the match. The caller supplies them.
  const std::vector<int>& inputs() const { return inputs_; }
  const std::vector<int>& results() const { return results_; }
  // Whether a block costs about as much as its 64 rows one by one.
  bool works_by_row() const { return works_by_row_; }

 private:
  struct Fusion {
    FusedComparison form;
    std::vector<NodeId> operands;
  };

  std::optional<Fusion> fusion_of(NodeId id) const;
  std::vector<NodeId> operands_of(NodeId id) const;
  bool is_input(const Node& node) const;
  bool reads_column_itself(const Node& node) const;
  const Column* term_of(NodeId id) const;
  int emit(NodeId id, std::vector<int> args);
  int broadcast(int uniform);

  const Graph& graph_;
  const Table& table_;
  Shape shape_;
  const Kernels& kernels_;
  int running_;
  std::vector<Instruction> instructions_;
  std::vector<int> inputs_;
  std::vector<int> results_;
  bool works_by_row_ = false;
};

}  // namespace spectre
