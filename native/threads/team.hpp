// The workers of one call: the calling thread, and threads leased from the pool.
//
// Threads and cores are taken at the first parallel step, so a small run takes none. Each worker is
// pinned to a core that it could claim; the others float inside the caller's affinity mask.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "support/bits.hpp"
#include "threads/cores.hpp"
#include "threads/interrupt.hpp"
#include "threads/pool.hpp"

namespace spectre {

class Team {
 public:
  Team(int size, Interrupt& interrupt) : size_(size), interrupt_(interrupt) {}
  ~Team();

  int size() const { return size_; }
  // Those that the caller may use.
  int cores() {
    if (cores_ == 0) cores_ = usable_cores();
    return cores_;
  }
  Interrupt& interrupt() const { return interrupt_; }

  // Runs `work(worker)` on up to `workers` threads, and rethrows the first worker's error. The
  // caller is worker 0; a thread that wakes only after worker 0 is done does not take part.
  void run(int workers, const std::function<void(int)>& work);

  // Runs `task(index, worker)` for each index. Of several errors, the lowest index's is thrown.
  void for_each(size_t count, const std::function<void(size_t, int)>& task);

  // Runs `task(slice, worker)` over the rows, in slices that begin on word boundaries.
  void for_each_slice(int64_t rows, const std::function<void(Extent, int)>& task);

  // One share of the rows for each worker that is worth waking. They begin on word boundaries.
  std::vector<Extent> shares_of(int64_t rows) const;

  // Calls `visit(first, count)` for the rows of a share, 64 at a time.
  template <class Visit>
  void for_each_block(Extent share, Visit visit) const {
    for (Row row = share.begin; row < share.end; row += kLanes) {
      if (word_of(row) % 4096 == 0) interrupt_.check();
      visit(row, static_cast<int>(std::min<int64_t>(kLanes, share.end - row)));
    }
  }

 private:
  void assemble(int workers);
  std::vector<int> cores_of(int worker) const;

  int size_;
  int cores_ = 0;
  Interrupt& interrupt_;
  std::vector<int> allowed_;
  std::optional<CoreClaims> claims_;
  std::vector<PoolThread::Lease> threads_;
};

}  // namespace spectre
