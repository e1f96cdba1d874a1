// Storage for computed strings and lists, freed all at once.
#pragma once

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>

#include "columns/value.hpp"

namespace spectre {

class Arena {
 public:
  template <class T>
  std::span<T> allocate(size_t count) {
    used_ = true;
    T* items = static_cast<T*>(memory_.allocate(count * sizeof(T) + 1, alignof(T)));
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  // The copy ends in a NUL, so its data can serve as the reason of a failure.
  std::string_view copy(std::string_view text) {
    char* bytes = allocate<char>(text.size() + 1).data();
    *std::copy(text.begin(), text.end(), bytes) = '\0';
    return {bytes, text.size()};
  }

  // A copy that no longer refers to the storage of `value`.
  Value keep(const Value& value);

  void clear() {
    if (used_) memory_.release();
    used_ = false;
  }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  bool used_ = false;
};

}  // namespace spectre
