// The index of a pool set's filters, and the editions that each filter concerns.
#pragma once

#include "input/index/rule_index.hpp"
#include "stream/rules/waking/trigger.hpp"

namespace spectre {

class Triggers {
 public:
  // Most hits find no window of the edition, and need no more of its trigger than this.
  struct Awaiting {
    const Trigger* trigger;
    Number edition;
    uint32_t pool;
  };
  struct Concern {
    std::vector<const Trigger*> opened;
    std::vector<Awaiting> awaiting;
    Mask mark = 0;  // See matchers/marked_gates.hpp.
  };

  // The pools outlive it. Gives marks to the conditions of new editions.
  Triggers(std::span<const Pool* const> all, const Kernels& chosen);
  Triggers(const Triggers&) = delete;

  const RuleIndex& index() const { return *index_; }
  // The filters in use, by what they require of a column. One without candidates rules out its own.
  const std::vector<std::vector<FilterId>>& families() const { return families_; }
  // The stored columns that the filters read.
  const std::vector<int>& columns() const { return columns_; }

  const Concern& of(FilterId filter) const { return concerns_[filter]; }
  std::span<const Trigger* const> opened_by_any_row() const { return opened_by_any_row_; }
  std::span<const PoolTrigger> pools() const { return pools_; }

  // Null for one that is gone.
  const Trigger* trigger(Number edition) const { return find(triggers_, edition); }
  const PoolTrigger* pool(Number number) const { return find(pools_, number); }

  const Kernels& kernels;
  const uint64_t serial;  // No other has it.

 private:
  template <class T>
  const T* find(const std::vector<T>& among, Number number) const {
    return number < places_.size() && places_[number] >= 0 ? &among[places_[number]] : nullptr;
  }
  void place(Number number, size_t at);
  std::vector<Sieved> sieved(const Edition& edition, size_t first_use) const;
  void share_marks(std::span<const Pool* const> all);
  void list_concerns();

  std::optional<RuleIndex> index_;
  std::vector<std::vector<FilterId>> families_;
  std::vector<int> columns_;
  std::vector<Trigger> triggers_;
  std::vector<PoolTrigger> pools_;
  std::vector<int32_t> places_;  // In those two, by number.
  std::vector<Concern> concerns_;
  std::vector<const Trigger*> opened_by_any_row_;
};

}  // namespace spectre
