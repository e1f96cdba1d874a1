// The bytes of a stream's texts. It only grows; the stream moves to a new one when most is garbage.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace spectre {

class TextPool {
 public:
  // So many bytes can be read from the start of any text that is not empty.
  static constexpr size_t kReadable = 8;

  // Copies the texts, and points the views at the copies.
  void adopt(std::span<std::string_view> texts) {
    size_t total = 0;
    for (const std::string_view text : texts) total += text.size();
    char* next = allocate(total);
    for (std::string_view& text : texts) {
      if (!text.empty()) std::memcpy(next, text.data(), text.size());
      text = {next, text.size()};
      next += text.size();
    }
  }

  size_t bytes() const { return bytes_; }

 private:
  static constexpr size_t kPage = 1 << 16;

  char* allocate(size_t size) {
    bytes_ += size;
    if (size > free_.size() || pages_.empty()) {
      const size_t page = std::max(size, kPage);
      free_ = {pages_.emplace_back(std::make_unique<char[]>(page + kReadable)).get(), page};
    }
    char* first = free_.data();
    free_ = free_.subspan(size);
    return first;
  }

  std::vector<std::unique_ptr<char[]>> pages_;
  std::span<char> free_;
  size_t bytes_ = 0;
};

}  // namespace spectre
