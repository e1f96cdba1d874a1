#pragma once

namespace spectre {

// g++ takes a function that only prefetches to have no effect, and drops the calls of it.
[[gnu::always_inline]] inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

inline void prefetch_range(const void* begin, const void* end) {
  constexpr int kLine = 64;
  for (auto* at = static_cast<const char*>(begin); at < end; at += kLine) prefetch_line(at);
}

}  // namespace spectre
