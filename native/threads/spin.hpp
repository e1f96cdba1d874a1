// Waiting is a brief spin and then a sleep: long spins steal the cores of the threads waited for.
#pragma once

#include <chrono>
#include <mutex>

namespace spectre {

// After which a sleeping worker looks for an interrupt.
inline constexpr std::chrono::milliseconds kLongestSleep{20};

template <class Ready>
bool spin_until(Ready ready, int attempts = 400) {
  for (; attempts > 0; --attempts) {
    if (ready()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

// For a mutex that is held only briefly.
inline std::unique_lock<std::mutex> lock_after_spin(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

}  // namespace spectre
