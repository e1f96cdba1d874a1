// Numbers the nodes of different graphs, such that two with one number have the same values.
#pragma once

#include <string>
#include <unordered_map>

#include "expr/graph.hpp"

namespace spectre {

// The bytes of some plain values and texts, which are equal only if all of those are.
class Signature {
 public:
  template <class... Plain>
  void add(const Plain&... values) {
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }
  void add_text(std::string_view text) {
    add(text.size());
    bytes_ += text;
  }

  // Signatures are numbered in the order in which they first come.
  int number_in(std::unordered_map<std::string, int>& known) && {
    return known.try_emplace(std::move(bytes_), known.size()).first->second;
  }

 private:
  std::string bytes_;
};

class NodeNumbers {
 public:
  // `columns` gives the common number of each of the graph's columns.
  int of(const Graph& graph, std::span<const int> columns, NodeId root);

 private:
  std::unordered_map<std::string, int> known_;
  const Graph* graph_ = nullptr;  // The last one, ...
  const int* columns_ = nullptr;
  std::vector<int> numbers_;  // ... and its nodes so far.
};

}  // namespace spectre
