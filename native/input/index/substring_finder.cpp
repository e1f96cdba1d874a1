#include "input/index/substring_finder.hpp"

#include <queue>

namespace spectre {

SubstringFinder::SubstringFinder(std::span<const std::string_view> substrings)
    : longest_{-1}, shorter_(substrings.size(), -1) {
  for (const std::string_view substring : substrings) {
    for (const uint8_t byte : substring) {
      if (class_of_[byte] == 0) class_of_[byte] = static_cast<uint16_t>(classes_++);
    }
  }
  next_.resize(classes_);
  for (size_t number = 0; number < substrings.size(); ++number) {
    size_t state = 0;
    for (const uint8_t byte : substrings[number]) {
      const size_t edge = state * classes_ + class_of_[byte];
      if (next_[edge] == 0) {
        next_[edge] = static_cast<uint32_t>(longest_.size());
        longest_.push_back(-1);
        next_.resize(next_.size() + classes_);
      }
      state = next_[edge];
    }
    longest_[state] = static_cast<int32_t>(number);
  }

  // By length, each state takes what it lacks from that of its longest proper suffix.
  std::queue<std::pair<uint32_t, uint32_t>> pending;
  for (size_t each = 0; each < classes_; ++each) {
    if (next_[each] != 0) pending.emplace(next_[each], 0);
  }
  for (; !pending.empty(); pending.pop()) {
    const auto [state, suffix] = pending.front();
    (longest_[state] < 0 ? longest_[state] : shorter_[longest_[state]]) = longest_[suffix];
    for (size_t each = 0; each < classes_; ++each) {
      uint32_t& own = next_[state * classes_ + each];
      const uint32_t inherited = next_[suffix * classes_ + each];
      if (own != 0) pending.emplace(own, inherited);
      if (own == 0) own = inherited;
    }
  }
}

}  // namespace spectre
