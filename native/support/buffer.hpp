// A zeroed array that costs nothing until it is touched.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

#include "support/spare_pages.hpp"

namespace spectre {

// Faulting in small pages one by one can cost more than the pass that fills them.
inline void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 4096, kHugePage = 2 << 20;
  if (bytes < kHugePage) return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(memory) & ~(kPage - 1);
  madvise(reinterpret_cast<void*>(start), bytes, MADV_HUGEPAGE);
#endif
}

// For a vector that may grow large.
template <class T>
struct SpareAllocator {
  using value_type = T;

  SpareAllocator() = default;
  template <class Other>
  SpareAllocator(const SpareAllocator<Other>&) {}

  T* allocate(size_t size) {
    if (size * sizeof(T) >= SparePages::kLeastBytes)
      return static_cast<T*>(SparePages::take(size * sizeof(T)));
    return std::allocator<T>().allocate(size);
  }

  void deallocate(T* items, size_t size) {
    if (size * sizeof(T) >= SparePages::kLeastBytes)
      return SparePages::give_back(items, size * sizeof(T));
    std::allocator<T>().deallocate(items, size);
  }

  bool operator==(const SpareAllocator&) const = default;
};

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : items_(static_cast<T*>(std::calloc(size + 1, sizeof(T)))) {
    if (!items_) throw std::bad_alloc();
    advise_huge_pages(data(), size * sizeof(T));
  }

  // For a caller that writes each item before it reads it.
  static Buffer unfilled(size_t size) {
    const size_t bytes = (size + 1) * sizeof(T);
    if (bytes < SparePages::kLeastBytes) return Buffer(size);
    Buffer buffer;
    buffer.items_ = {static_cast<T*>(SparePages::take(bytes)), Free{bytes}};
    return buffer;
  }

  // The same items, which this buffer must outlive.
  Buffer borrowed() const {
    Buffer other;
    other.items_ = {data(), Free{Free::kBorrowed}};
    return other;
  }

  T* data() const { return items_.get(); }
  T& operator[](size_t index) const { return items_.get()[index]; }
  explicit operator bool() const { return items_ != nullptr; }

 private:
  struct Free {
    static constexpr size_t kBorrowed = 1;
    size_t spare_bytes;  // 0 for memory from calloc.

    void operator()(T* items) const {
      if (spare_bytes == 0) std::free(items);
      if (spare_bytes > kBorrowed) SparePages::give_back(items, spare_bytes);
    }
  };
  std::unique_ptr<T, Free> items_;
};

}  // namespace spectre
