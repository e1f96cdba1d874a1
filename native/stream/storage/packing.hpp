// Numbers and values in as few bytes as they need. These never leave the process.
#pragma once

#include <string>

#include "columns/value.hpp"

namespace spectre {

void pack(uint64_t number, std::string& bytes);
void pack(const Value& value, std::string& bytes);
// Values that compare as equal get the same bytes.
void pack_key(const Value& value, std::string& bytes);

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view bytes(size_t size);
  uint64_t number();
  // A text points into the packed bytes.
  Value value(Kind kind);

 private:
  std::string_view rest_;
};

}  // namespace spectre
