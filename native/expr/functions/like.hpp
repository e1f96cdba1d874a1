// LIKE. A mismatch goes back only to the latest %, since an earlier one could gain nothing that the
// latest cannot. That bounds the time by the product of the two lengths, in constant space.
#pragma once

#include <string_view>

#include "expr/functions/utf8.hpp"

namespace spectre::functions {

class LikePattern {
 public:
  // An empty `escape` is none.
  LikePattern(std::string_view pattern, std::string_view escape)
      : pattern_(pattern), escape_(escape) {}

  // Null if the pattern is well formed.
  const char* fault() const {
    if (escape_.empty()) return nullptr;
    if (utf8::length(escape_) != 1) return "an ESCAPE of more than one character";
    for (size_t at = 0; at < pattern_.size();) {
      const Item item = item_at(at);
      if (item.escaped && item.text != "%" && item.text != "_" && item.text != escape_) {
        return "an escape character that is not followed by %, _ or itself";
      }
      at = item.end;
    }
    return nullptr;
  }

  bool matches(std::string_view text) const {
    size_t in_pattern = 0, in_text = 0;
    size_t after_percent = 0, retry_from = 0;
    while (in_pattern < pattern_.size() || in_text < text.size()) {
      const Item item = item_at(in_pattern);
      if (item.is('%')) {
        if (item.end == pattern_.size()) return true;
        in_pattern = after_percent = item.end;
        retry_from = in_text;
      } else if (in_text == text.size()) {
        return false;
      } else if (item.is('_') ||
                 (!item.text.empty() && text.substr(in_text).starts_with(item.text))) {
        in_pattern = item.end;
        in_text = utf8::next(text, in_text);
      } else if (after_percent != 0) {
        in_pattern = after_percent;
        in_text = retry_from = utf8::next(text, retry_from);
      } else {
        return false;
      }
    }
    return true;
  }

 private:
  // One character of the pattern. Past the end, it is empty.
  struct Item {
    std::string_view text;
    bool escaped;
    size_t end;

    bool is(char wildcard) const { return !escaped && text.size() == 1 && text[0] == wildcard; }
  };

  Item item_at(size_t at) const {
    const bool escaped = !escape_.empty() && pattern_.substr(at).starts_with(escape_);
    if (escaped) at += escape_.size();
    const size_t end = at < pattern_.size() ? utf8::next(pattern_, at) : at;
    return {pattern_.substr(at, end - at), escaped, end};
  }

  std::string_view pattern_;
  std::string_view escape_;
};

}  // namespace spectre::functions
