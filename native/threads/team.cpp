#include "threads/team.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "threads/spin.hpp"

namespace spectre {
namespace {

// Shared with the threads, since one may wake after the step is over.
struct Step {
  std::mutex mutex;
  std::condition_variable done;
  std::atomic<int> active = 0;
  bool closed = false;

  bool join() {
    const std::lock_guard lock(mutex);
    if (!closed) ++active;
    return !closed;
  }

  void leave() {
    const std::lock_guard lock(mutex);
    if (--active == 0) done.notify_one();
  }

  void close() {
    const std::lock_guard lock(mutex);
    closed = true;
  }

  bool wait_briefly() {
    if (spin_until([&] { return active == 0; })) return true;
    std::unique_lock lock(mutex);
    return done.wait_for(lock, std::chrono::milliseconds(20), [&] { return active == 0; });
  }
};

template <class Work>
void capture(std::exception_ptr& error, Interrupt& interrupt, Work work) {
  try {
    work();
  } catch (const Cancelled&) {
    // The cause is reported by the worker that met it.
  } catch (const std::runtime_error&) {
    error = std::current_exception();
  } catch (...) {  // Such as Ctrl-C inside a user's function.
    error = std::current_exception();
    interrupt.raise();
  }
}

void rethrow_first(const std::vector<std::exception_ptr>& errors) {
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

Team::~Team() {
  if (claims_) run_on(pthread_self(), allowed_);
}

std::vector<int> Team::cores_of(int worker) const {
  const std::vector<int>& claimed = claims_->cores();
  return std::cmp_less(worker, claimed.size()) ? std::vector{claimed[worker]} : allowed_;
}

void Team::assemble(int workers) {
  if (!claims_) {
    allowed_ = allowed_cores();
    cores();  // Before this thread is pinned to one of them.
    claims_.emplace(allowed_, size_);
    run_on(pthread_self(), cores_of(0));
  }
  while (std::ssize(threads_) < workers - 1) {
    threads_.push_back(PoolThread::lease());
    run_on(threads_.back()->handle(), cores_of(static_cast<int>(threads_.size())));
  }
}

void Team::run(int workers, const std::function<void(int)>& work) {
  workers = std::min(workers, size_);
  if (workers <= 1) return work(0);
  assemble(workers);
  const auto step = std::make_shared<Step>();
  std::vector<std::exception_ptr> errors(workers);
  for (int worker = 1; worker < workers; ++worker) {
    threads_[worker - 1]->start([this, step, worker, &errors, &work] {
      if (!step->join()) return;
      capture(errors[worker], interrupt_, [&] { work(worker); });
      step->leave();
    });
  }
  capture(errors[0], interrupt_, [&] { work(0); });
  step->close();
  while (!step->wait_briefly()) capture(errors[0], interrupt_, [&] { interrupt_.check(); });
  rethrow_first(errors);
  interrupt_.check();
}

void Team::for_each(size_t count, const std::function<void(size_t, int)>& task) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  run(static_cast<int>(std::min<size_t>(count, size_)), [&](int worker) {
    for (size_t index; (index = next++) < count;) {
      interrupt_.check();
      try {
        task(index, worker);
      } catch (const DataError&) {
        errors[index] = std::current_exception();
      } catch (const LimitError&) {
        errors[index] = std::current_exception();
      }
      if (errors[index]) next = count;
    }
  });
  rethrow_first(errors);
}

std::vector<Extent> Team::shares_of(int64_t rows) const {
  const int64_t count = std::clamp<int64_t>(rows >> 16, 1, size_);
  const auto cut = [&](int64_t i) {
    return std::min(rows, first_row(words_for(rows) * i / count));
  };
  std::vector<Extent> shares;
  for (int64_t i = 0; i < count; ++i) shares.push_back({cut(i), cut(i + 1)});
  return shares;
}

void Team::for_each_slice(int64_t rows, const std::function<void(Extent, int)>& task) {
  constexpr int64_t kSlice = 1 << 16;
  for_each((rows + kSlice - 1) / kSlice, [&](size_t index, int worker) {
    const Row begin = static_cast<Row>(index) * kSlice;
    task({begin, std::min(rows, begin + kSlice)}, worker);
  });
}

}  // namespace spectre
