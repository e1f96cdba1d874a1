// Reads a string from left to right, for the casts from text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/functions/families.hpp"
#include "expr/functions/utf8.hpp"

namespace spectre::functions {

class Reader {
 public:
  // White space at either end does not count.
  explicit Reader(std::string_view text) : rest_(text) {
    constexpr std::string_view kSpace = " \t\r\n";
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kSpace), rest_.size()));
    rest_ = rest_.substr(0, rest_.find_last_not_of(kSpace) + 1);
  }

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

  // `word` is in lower case, and matches in any.
  bool take(std::string_view word) {
    if (rest_.size() < word.size()) return false;
    for (size_t i = 0; i < word.size(); ++i) {
      const char letter = rest_[i] >= 'A' && rest_[i] <= 'Z' ? rest_[i] - 'A' + 'a' : rest_[i];
      if (letter != word[i]) return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  // Whether it was a minus.
  bool take_sign() { return !take("+") && take("-"); }

  std::string_view take_digits(size_t most = std::string_view::npos) {
    const std::string_view digits =
        rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(digits.size());
    return digits;
  }

  // `most` is below 19.
  std::optional<int64_t> take_number(size_t least, size_t most) {
    const std::string_view digits = take_digits(most);
    if (digits.size() < least) return std::nullopt;
    int64_t number = 0;
    for (const char digit : digits) number = number * 10 + (digit - '0');
    return number;
  }

 private:
  std::string_view rest_;
};

inline Value unreadable(std::string_view text, std::string_view as, Arena& arena) {
  constexpr int64_t kShown = 40;
  const std::string_view shown = text.substr(0, utf8::offset_of(text, kShown));
  std::string message = "cannot read '";
  message.append(utf8::valid(shown) ? shown : "").append(shown == text ? "" : "...");
  return Value::failure(arena.copy(message.append("' as ").append(as)).data());
}

}  // namespace spectre::functions
