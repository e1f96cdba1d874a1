// A pool's desks: one that serves any key, and one for each key whose open windows are long.
#pragma once

#include <atomic>
#include <unordered_map>

#include "stream/rules/desks/desk.hpp"

namespace spectre {

// What the pools of a stream have in common.
struct Office {
  Accelerators accelerators;
  Interrupt& interrupt;
  int64_t long_span;  // From so many rows on, taking a key up anew costs more than a desk does.
  std::atomic<int64_t> spare_bytes = 64 << 20;  // For the desks that keys keep.
};

class Desks {
 public:
  Desks(const Pool& pool, Office& office) : pool_(pool), office_(office) {}
  ~Desks() { clear(); }

  // Appends what the calls find, in which the rows of a key keep their order.
  void answer(std::span<Call> calls, const Occasion& occasion, std::vector<Piece>& pieces);
  // The edition that `answer` was at when it threw.
  Number at_work() const { return at_work_; }
  void clear();

 private:
  struct Kept {
    std::unique_ptr<Desk> desk;
    int64_t bytes;
  };

  std::unique_ptr<Desk> take_kept(const Key& key);
  // Leaves the desk where it is, if the key may not keep it.
  void offer(const Key& key, std::unique_ptr<Desk>& desk);

  const Pool& pool_;
  Office& office_;
  std::unique_ptr<Desk> common_;
  std::unordered_map<int64_t, Kept> kept_;  // By the keys' serials.
  Number at_work_ = 0;
};

}  // namespace spectre
