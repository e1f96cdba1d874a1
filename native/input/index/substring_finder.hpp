// Finds all of many substrings in one pass over a text, after Aho and Corasick (1975).
//
// The automaton is a full table over classes of bytes, so each byte of the text costs one step.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace spectre {

class SubstringFinder {
 public:
  // They are distinct, and none is empty.
  explicit SubstringFinder(std::span<const std::string_view> substrings);

  // Calls `visit(number)` for each place at which one of them ends.
  template <class Visit>
  void find(std::string_view text, Visit visit) const {
    uint32_t state = 0;
    for (const char byte : text) {
      state = next_[state * classes_ + class_of_[static_cast<uint8_t>(byte)]];
      for (int32_t found = longest_[state]; found >= 0; found = shorter_[found]) visit(found);
    }
  }

 private:
  std::array<uint16_t, 256> class_of_{};  // 0 for the bytes that no substring has.
  size_t classes_ = 1;
  std::vector<uint32_t> next_;
  std::vector<int32_t> longest_;  // By state: the longest substring that ends there, or -1.
  std::vector<int32_t> shorter_;  // By substring: the longest other one that it ends with.
};

}  // namespace spectre
