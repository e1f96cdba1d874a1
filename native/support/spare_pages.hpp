// Keeps the pages of large buffers for a few seconds, for the next buffers of any size.
//
// A fresh page must be zeroed, and in a virtual machine often fetched from the host, which can take
// longer than all the work on it. Spare pages are moved to where they are needed, so the process
// never holds more of them than it once used at a time.
#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

namespace spectre {

#ifdef MREMAP_FIXED

class SparePages {
 public:
  static constexpr size_t kLeastBytes = size_t{4} << 20;

  // With anything in it.
  static void* take(size_t bytes) {
    const size_t size = rounded(bytes);
    void* const mapped =
        mmap(nullptr, size + kPiece, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    const size_t skew = -reinterpret_cast<uintptr_t>(mapped) % kPiece;
    char* const start = static_cast<char*>(mapped) + skew;
    if (skew > 0) munmap(mapped, skew);
    munmap(start + size, kPiece - skew);
    madvise(start, size, MADV_HUGEPAGE);
    SparePages& spare = *shared();
    const std::lock_guard lock(spare.mutex_);
    for (size_t at = 0; at < size && !spare.pieces_.empty(); at += kPiece) {
      if (mremap(spare.pieces_.back(), kPiece, kPiece, MREMAP_MAYMOVE | MREMAP_FIXED, start + at) ==
          MAP_FAILED)
        throw std::bad_alloc();
      spare.pieces_.pop_back();
    }
    return start;
  }

  static void give_back(void* memory, size_t bytes) noexcept {
    SparePages& spare = *shared();
    const std::lock_guard lock(spare.mutex_);
    try {
      spare.pieces_.reserve(spare.pieces_.size() + rounded(bytes) / kPiece);
      if (!spare.is_watched_) std::thread([&spare] { spare.release_when_idle(); }).detach();
    } catch (const std::exception&) {
      munmap(memory, rounded(bytes));
      return;
    }
    spare.is_watched_ = true;
    for (size_t at = 0; at < bytes; at += kPiece)
      spare.pieces_.push_back(static_cast<char*>(memory) + at);
    spare.last_use_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kPiece = size_t{4} << 20;
  static constexpr std::chrono::seconds kKept{5};

  static size_t rounded(size_t bytes) { return (bytes + kPiece - 1) / kPiece * kPiece; }

  // Never destroyed, since its thread may outlive the statics. A forked child has no such thread.
  static SparePages* shared() {
    static SparePages* const spare = [] {
      pthread_atfork([] { shared()->mutex_.lock(); }, [] { shared()->mutex_.unlock(); },
                     [] {
                       shared()->release();
                       shared()->mutex_.unlock();
                     });
      return new SparePages;
    }();
    return spare;
  }

  void release_when_idle() {
    std::unique_lock lock(mutex_);
    for (Clock::time_point due; (due = last_use_ + kKept) > Clock::now(); lock.lock()) {
      lock.unlock();
      std::this_thread::sleep_until(due);
    }
    release();
  }

  void release() {
    for (char* piece : pieces_) munmap(piece, kPiece);
    pieces_.clear();
    is_watched_ = false;
  }

  std::mutex mutex_;
  std::vector<char*> pieces_;
  Clock::time_point last_use_;
  bool is_watched_ = false;
};

#else  // Only Linux can move pages.

struct SparePages {
  static constexpr size_t kLeastBytes = SIZE_MAX;
  static void* take(size_t) { throw std::bad_alloc(); }
  static void give_back(void*, size_t) noexcept {}
};

#endif

}  // namespace spectre
