// Waiting is a brief spin and then a sleep: long spins steal the cores of the threads waited for.
#pragma once

namespace spectre {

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

}  // namespace spectre
