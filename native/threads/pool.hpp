// The process's worker threads. They are started on demand, sleep while idle and are never joined.
#pragma once

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

namespace spectre {

class PoolThread {
 public:
  struct ReturnToPool {
    void operator()(PoolThread* thread) const;
  };
  using Lease = std::unique_ptr<PoolThread, ReturnToPool>;

  // An idle thread, or a new one. A forked child starts with an empty pool.
  static Lease lease();

  // `job` must not throw. It replaces a job that the thread has not yet woken up for.
  void start(std::function<void()> job);

  pthread_t handle() const { return handle_; }

 private:
  [[noreturn]] void serve();

  pthread_t handle_{};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::function<void()> job_;
};

}  // namespace spectre
