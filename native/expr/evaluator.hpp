// Runs a program, for one worker.
//
// Nothing is thrown while it runs. Each register has a mask of failed lanes, which spreads like
// NULL, except that AND, OR, IF and COALESCE drop the failures that their left side protects.
#pragma once

#include "expr/program.hpp"

namespace spectre {

// Only the active lanes that are neither failed nor NULL hold values.
struct Register : Block {
  Mask failed = 0;
  Operation run = nullptr;
  std::array<const Register*, 3> args{};  // The first three.
  std::byte* storage = nullptr;
  const char** reasons = nullptr;  // By lane, for failures that arise here.
  const Instruction* instruction = nullptr;
  Kind kind = Kind::Bool;

  Mask present() const { return ~(nulls | failed); }
  Mask is_true() const { return bits & present(); }
  Mask is_false() const { return ~bits & present(); }

  template <class T>
  const T* as() const {
    return static_cast<const T*>(values);
  }
  template <class T>
  T* out() const {
    return reinterpret_cast<T*>(storage);
  }

  // NULL in a failed lane.
  Value load(int lane) const {
    return present() >> lane & 1 ? value_in_lane(kind, *this, lane) : Value();
  }

  void store(int lane, const Value& value) {
    const Mask bit = bit_of(lane);
    nulls = value.null() ? nulls | bit : nulls & ~bit;
    failed = value.failed() ? failed | bit : failed & ~bit;
    if (value.failed()) reasons[lane] = value.reason;
    if (!value.present()) return;
    if (kind == Kind::Bool) {
      bits = value.boolean ? bits | bit : bits & ~bit;
    } else if (width_of(kind) == 8) {
      std::memcpy(storage + lane * 8, &value.integer, 8);
    } else {
      std::memcpy(storage + lane * 16, &value.wide, 16);
    }
  }
};

struct Failure {
  const char* reason;
  const Node* node;
};

class Evaluator {
 public:
  explicit Evaluator(const Program& program);
  Evaluator(const Evaluator&) = delete;

  const Program& program() const { return program_; }
  Register& operator[](int instruction) { return registers_[instruction]; }
  const Register& result(size_t index = 0) const { return registers_[program_.results()[index]]; }

  // Call after storing the inputs. `active` matters only if some of them are varying.
  void run_on_inputs(Mask active = kAll) {
    active_ = active;
    run<6>(kPerInputs);
  }

  [[gnu::always_inline]] void run_on_rows(Row first, Mask active = kAll) {
    first_ = first;
    active_ = active;
    run<16>(kPerRows);
  }

  // Where the failure in a lane arose.
  Failure trace_failure(const Register& failed, int lane) const;
  // Throws Undecided if it is for want of a row. Otherwise the table raises it, at `row`.
  [[gnu::cold]] void raise(const Register& failed, int lane, Row row) const;

  // For the operations.
  Row first() const { return first_; }
  Mask active() const { return active_; }
  Arena& arena(const Register& target) { return arenas_[target.instruction->stage]; }
  std::vector<Value>& arguments() { return arguments_; }
  const Kernels& kernels() const { return kernels_; }
  // Makes NULL the lanes whose rows, moved by `shift`, leave their partitions.
  void clip_to_partitions(Register& target, int64_t shift, int count);

 private:
  // Many virtual machines predict only the last target of an indirect call. So each instruction, in
  // each caller, gets a call of its own.
  template <int kCalls>
  [[gnu::always_inline]] void run(Stage stage) {
    arenas_[stage].clear();
    Register* const* next = stages_[stage].data();
    for (Register* const* const end = next + stages_[stage].size();;) {
#pragma GCC unroll 16
      for (int call = 0; call < kCalls; ++call, ++next) {
        if (next == end) return;
        (*next)->run(**next, *this);
      }
    }
  }

  const Program& program_;
  const Kernels& kernels_;
  std::vector<Register> registers_;
  std::array<std::vector<Register*>, kStages> stages_;
  std::vector<Scratch> storage_;
  std::array<Arena, kStages> arenas_;
  std::vector<Value> arguments_;
  Row first_ = 0;
  Mask active_ = kAll;
  size_t partition_ = 0;
};

}  // namespace spectre
