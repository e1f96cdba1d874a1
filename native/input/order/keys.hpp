// Reads partition keys of any types as a few words for each row, which are equal just if they are.
#pragma once

#include <functional>
#include <span>

#include "columns/table.hpp"
#include "columns/text_key.hpp"
#include "threads/team.hpp"

namespace spectre {

template <size_t kWords>
using KeyOf = std::conditional_t<kWords == 1, uint64_t, TextKey<kWords>>;

struct KeyReader {
  // Calls `use(Key())` with the type of the keys.
  template <class Use>
  auto with_key_type(Use use) const {
    return words == 1   ? use(KeyOf<1>())
           : words == 2 ? use(KeyOf<2>())
           : words == 3 ? use(KeyOf<3>())
           : words == 5 ? use(KeyOf<5>())
                        : use(KeyOf<8>());
  }

  int64_t rows;
  size_t words;
  std::function<void(Row first, int count, void* keys)> read;  // Up to 64.
};

// It starts with narrow keys. If one does not fit, `read` throws, and `use` is called anew.
void with_keys(const Table& table, std::span<const int> key_columns, Team& team,
               const std::function<void(const KeyReader&)>& use);

}  // namespace spectre
