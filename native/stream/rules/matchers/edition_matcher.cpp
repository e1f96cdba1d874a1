#include "stream/rules/matchers/edition_matcher.hpp"

#include "support/stopwatch.hpp"

namespace spectre {
namespace {

// Fewer are scanned faster than an index is built.
constexpr int64_t kLeastRowsToIndex = 2048;
constexpr int64_t kSpareBytesOfEditionMatcher = 1 << 20;

}  // namespace

EditionMatcher::EditionMatcher(const Term& its_term, int rule, RowView& view,
                               Accelerators accelerators, Interrupt& interrupt)
    : term_(its_term),
      rule_(rule),
      view_(view),
      interrupt_(interrupt),
      input_(empty_input(plan(), accelerators, interrupt)),
      query_(plan(), input_, view.consumed, accelerators, interrupt),
      gates_(input_),
      marked_gates_(input_, *term_.edition) {
  query_.begin_forecasts();
}

void EditionMatcher::clear() {
  drop_pursuits(key_);
  key_.progress = {};
  key_.gated = 0;
}

void EditionMatcher::begin(Extent rows_owned) {
  owned_ = rows_owned;
  has_gates_ = false;
}

void EditionMatcher::show_rows() {
  const Store& store = *view_.store;
  key_.origin = view_.origin;
  Edition& edition = *term_.edition;
  Table& table = input_.table;
  table.rows = view_.capacity;
  if (gates_.follow_table()) {
    set_output_aside();
    query_.follow_gates();
  }
  table.first_input_row = view_.base;
  table.open = view_.watermark != kEndOfTime;
  table.bounds.assign({0, std::max<Row>(0, key_.origin), key_.partition().end, table.rows});
  const Extent shown{view_.base, std::min(view_.base + table.rows, store.capacity())};
  for (size_t input = 0; input < edition.columns.size(); ++input) {
    store[edition.columns[input]].show(shown, table.columns[input]);
  }
  edition.plan.plan.window.watermark = plan().distance_of(view_.watermark);
  // The stream checks each batch, but this rule may have come after the key's last rows did.
  if (const Plan& own = plan().plan; own.is_timed()) {
    const Row last = key_.partition().end - 1;
    Splitter::check_time(own.window, table.columns[own.order_by[0].column].at(last),
                         table.input_row(last));
  }
}

void EditionMatcher::open_gates() {
  Team team(1, interrupt_);
  const Extent rows = key_.ungated(plan().lookahead);
  std::span<const RowMask> blocks;
  if (rows.size() > 0) {
    const auto marked = marked_gates_.compute(rows, *view_.store, view_.base, interrupt_);
    blocks = marked ? *marked : gates_.compute({&rows, 1}, team);
  }
  key_.gated = view_.rows;
  if (query_.conditions().follow(blocks)) {
    drop_attempts(key_);
    set_output_aside();
    query_.dismiss_workers();
  }
  const int64_t due = view_.rows - (input_.table.open ? view_.first_new : key_.progress.frontier());
  query_.conditions().expect(due >= kLeastRowsToIndex ? due : 0, team);
}

void EditionMatcher::take_over(const Progress& carry) {
  OpenWindows own = std::move(open());
  key_.progress = carry.without_windows();
  key_.progress.rows = view_.rows;
  open() = std::move(own);
  key_.sighted = view_.sampler ? kEndless : 0;
}

void EditionMatcher::stand_at(const Progress& carry) {
  take_over(carry);
  key_.progress.next = std::max(key_.progress.next, {owned_.begin, 0});
  show_rows();
  open_gates();
  if (input_.table.skipped) input_.table.skipped->take();
}

void EditionMatcher::advance(Progress& carry, Row before) {
  const Stopwatch watch;
  SkippedRows* const skipped = input_.table.skipped.get();
  if (skipped) skipped->take();  // They may be of another key.
  Cost& cost = *term_.edition->cost;
  take_over(carry);
  if (!std::exchange(has_gates_, true)) {
    ++cost.evaluations;
    show_rows();
    open_gates();
    const int64_t spare = kSpareBytesOfEditionMatcher - key_.attempt_bytes;
    query_.worker(0).begin_push(view_.is_lasting ? spare : 0);
  }
  KeyWorker& worker = query_.worker(0);
  worker.advance(key_, view_.first_new, nullptr, {owned_.end, before});
  worker.writer().flush();
  worker.commit();
  matches_ += std::exchange(worker.stats.matches, 0);
  for (const auto& [window, start] : std::exchange(worker.sighted, {})) {
    const WindowName name = name_of(*view_.store, {view_.base + window.first, window.ordinal});
    view_.sampler->add_match(rule_, {name, start - window.first});
  }
  open().sweep(key_.pursuits);
  carry = key_.progress.without_windows();
  if (skipped) view_.skips->add(*skipped, *view_.store, term_.edition->number);
  cost.seconds += watch.seconds();
}

Time EditionMatcher::next_closing() {
  return plan().has_timers() ? query_.next_closing(key_, view_.watermark) : kEndOfTime;
}

void EditionMatcher::set_output_aside() {
  OutputBatch batch = query_.take_output(0);
  if (batch.rows.empty()) return;
  const Edition& edition = *term_.edition;
  Piece& piece = pieces_.emplace_back(
      fetch_result_columns(std::move(batch), *view_.store, edition.result_columns));
  piece.edition = edition.number;
  piece.matches = std::exchange(matches_, 0);
}

void EditionMatcher::collect(std::vector<Piece>& pieces) {
  set_output_aside();
  std::ranges::move(pieces_, std::back_inserter(pieces));
  pieces_.clear();
}

}  // namespace spectre
