#include "expr/loop.hpp"

namespace spectre {
namespace {

constexpr size_t kMostLoopBytes = 64 << 20;
constexpr char kTooLarge[] = "a lambda has made a value of over 64 MiB, which is the limit,";

// Beside the value itself. It stops counting at the limit, since items may be shared.
size_t bytes_within(const Value& value) {
  if (!value.present() || value.kind < Kind::Text) return 0;
  if (value.kind == Kind::Text) return value.text.size();
  size_t bytes = value.list.size * sizeof(Value);
  for (size_t at = 0; at < value.list.size && bytes <= kMostLoopBytes; ++at) {
    bytes += bytes_within(value.list.data[at]);
  }
  return bytes;
}

// One call, for up to 64 rows.
struct LoopCall {
  Evaluator& body;
  std::span<const Value> args;
  std::span<Value> results;
  Arena& arena;

  List items(size_t row) const { return args[2 * row].list; }
  List captured(size_t row) const { return args[2 * row + 1].list; }

  void enter(int lane, size_t row, size_t item, const Value* state = nullptr) {
    for (const int input : body.program().inputs()) {
      const int column = body.program().instructions()[input].node->column;
      const Value& value = column == 0 ? items(row).data[item] : captured(row).data[column - 1];
      body[input].store(lane, column == 1 && state ? *state : value);
    }
  }

  Value outcome(int lane) const {
    if ((body.result().failed >> lane & 1) == 0) return body.result().load(lane);
    return arena.keep(Value::failure(body.trace_failure(body.result(), lane).reason));
  }

  // `visit(row, item, value)` gets each row's items in order, until it returns false or one fails.
  template <class Visit>
  void for_each_outcome(Visit visit) {
    std::array<std::pair<size_t, size_t>, kLanes> places;
    Mask settled = 0;
    int lanes = 0;
    const auto flush = [&] {
      body.run_on_inputs(first_lanes(lanes));
      for (int lane = 0; lane < lanes; ++lane) {
        const auto [row, item] = places[lane];
        if (settled & bit_of(row)) continue;
        const Value value = outcome(lane);
        if (value.failed()) results[row] = value;
        if (value.failed() || !visit(row, item, value)) settled |= bit_of(row);
      }
      lanes = 0;
    };
    for (size_t row = 0; row < results.size(); ++row) {
      for (size_t item = 0; item < items(row).size && !(settled & bit_of(row)); ++item) {
        enter(lanes, row, item);
        places[lanes] = {row, item};
        if (++lanes == kLanes) flush();
      }
    }
    if (lanes > 0) flush();
  }

  void any() {
    std::ranges::fill(results, Value(false));
    for_each_outcome([&](size_t row, size_t, const Value& holds) {
      if (holds.null() || holds.boolean) results[row] = holds;
      return holds.null() || !holds.boolean;
    });
  }

  void collect(bool filters) {
    std::array<Value*, kLanes> made;
    std::array<size_t, kLanes> bytes{};
    for (size_t row = 0; row < results.size(); ++row) {
      made[row] = arena.allocate<Value>(items(row).size).data();
      results[row] = Value(List{made[row], 0});
    }
    for_each_outcome([&](size_t row, size_t item, const Value& value) {
      if ((bytes[row] += bytes_within(value)) > kMostLoopBytes) {
        results[row] = Value::failure(kTooLarge);
      } else if (!filters || (value.present() && value.boolean)) {
        made[row][results[row].list.size++] = filters ? items(row).data[item] : arena.keep(value);
      }
      return results[row].present();
    });
  }

  // The rows take their steps together. Only the states of the last two steps are kept.
  void reduce() {
    Arena states[2];
    Mask busy = 0;
    for (size_t row = 0; row < results.size(); ++row) {
      results[row] = captured(row).data[0];
      if (items(row).size > 0) busy |= bit_of(row);
    }
    for (size_t item = 0; busy != 0; ++item) {
      for_each_lane(busy, [&](int row) { enter(row, row, item, &results[row]); });
      body.run_on_inputs(busy);
      states[item % 2].clear();
      for_each_lane(busy, [&](int row) {
        Value state = outcome(row);
        if (bytes_within(state) > kMostLoopBytes) state = Value::failure(kTooLarge);
        const bool is_last = state.failed() || item + 1 == items(row).size;
        results[row] = (is_last ? arena : states[item % 2]).keep(state);
        if (is_last) busy &= ~bit_of(row);
      });
    }
  }
};

}  // namespace

Loop::Loop(Form form, Graph body, NodeId root)
    : form_(form),
      body_(std::move(body)),
      program_(body_, no_rows_, {&root, 1}, Shape::Gather, select_kernels(false)) {}

std::unique_ptr<Evaluator> Loop::borrow() const {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<Evaluator>(program_);
  std::unique_ptr<Evaluator> evaluator = std::move(idle_.back());
  idle_.pop_back();
  return evaluator;
}

void Loop::operator()(std::span<const Value> args, std::span<Value> results, Arena& arena) const {
  std::unique_ptr<Evaluator> body = borrow();
  LoopCall call{*body, args, results, arena};
  if (form_ == Form::Any) {
    call.any();
  } else if (form_ == Form::Reduce) {
    call.reduce();
  } else {
    call.collect(form_ == Form::Filter);
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(body));
}

}  // namespace spectre
