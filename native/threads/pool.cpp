#include "threads/pool.hpp"

#include <pthread.h>

#include <thread>
#include <utility>
#include <vector>

namespace spectre {
namespace {

struct Pool {
  std::mutex mutex;
  std::vector<PoolThread*> idle;
};

// Never destroyed: its threads outlive static destructors.
Pool* pool = new Pool;

// The threads do not exist in a child, and one of them may have held the mutex. Registered at load
// time, so that no fork can catch the registration half done.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });

}  // namespace

PoolThread::Lease PoolThread::lease() {
  {
    const std::lock_guard lock(pool->mutex);
    if (!pool->idle.empty()) {
      Lease thread(pool->idle.back());
      pool->idle.pop_back();
      return thread;
    }
  }
  auto thread = std::make_unique<PoolThread>();
  std::thread running(&PoolThread::serve, thread.get());
  thread->handle_ = running.native_handle();
  running.detach();
  return Lease(thread.release());
}

void PoolThread::ReturnToPool::operator()(PoolThread* thread) const {
  const std::lock_guard lock(pool->mutex);
  pool->idle.push_back(thread);
}

void PoolThread::start(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    job_ = std::move(job);
  }
  wake_.notify_one();
}

void PoolThread::serve() {
#ifdef __linux__
  pthread_setname_np(pthread_self(), "spectre-worker");
#endif
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [&] { return job_ != nullptr; });
    const std::function<void()> job = std::exchange(job_, nullptr);
    lock.unlock();
    job();
  }
}

}  // namespace spectre
