#include "run/driver.hpp"

#include "output/unmatched.hpp"
#include "run/cuts.hpp"
#include "speculate/markov_model.hpp"

namespace spectre {
namespace {

// Fewer rows are not worth waking a thread for.
constexpr int64_t kLeastRowsPerTask = 1 << 13;

// Rows that one worker takes: whole partitions, or a cut of one whose windows are independent.
struct Task {
  Extent rows;
  bool needs_team = false;  // One partition, which is too much for one worker.
  std::vector<MatchList> pieces = {};
  Stats stats = {};
  Carry carry = {};
  std::vector<Extent> undecided = {};
};

class Driver {
 public:
  Driver(const Prepared& prepared, Extent owned, const Seam& entry, Strategy strategy,
         const SpeculationSettings& settings, Team& team)
      : prepared_(prepared),
        table_(prepared.table),
        owned_(owned),
        entry_(entry),
        strategy_(strategy),
        settings_(settings),
        team_(team),
        consumed_(table_.rows) {
    for (const Row row : entry.consumed) consumed_.add(word_of(row), bit_of(row));
  }

  Findings run() {
    Splitter::check_times(prepared_);
    plan_tasks();
    // In order, so that of several errors the one that a sequential run meets is raised.
    for (size_t next = 0; next < tasks_.size();) {
      const size_t first = next++;
      if (tasks_[first].needs_team) {
        run_hot_partition(tasks_[first]);
        continue;
      }
      while (next < tasks_.size() && !tasks_[next].needs_team) ++next;
      team_.for_each(next - first, [&](size_t i, int) { run_alone(tasks_[first + i]); });
    }
    summarise();
    return std::move(found_);
  }

 private:
  bool are_windows_independent() const {
    return !prepared_.plan.windows_interact && !(table_.open && prepared_.plan.windows_wait);
  }

  void plan_tasks() {
    if (owned_.size() == 0) return;
    if (strategy_ != Strategy::Auto || team_.size() == 1) {
      const bool speculates = strategy_ == Strategy::Speculative;
      tasks_.push_back({owned_, speculates});
      int workers = speculates ? team_.size() : 1;
      if (workers > 1 && !settings_.simulation && !settings_.oversubscribe)
        workers = std::min(workers, team_.cores());
      found_.decision = {speculates ? "speculative" : "sequential", workers,
                         strategy_ == Strategy::Auto ? "there is one worker" : "it was asked for"};
      return;
    }
    const int64_t task_rows = std::max(kLeastRowsPerTask, owned_.size() / (8 * team_.size()));
    for (Row row = owned_.begin; row < owned_.end; row = tasks_.back().rows.end) {
      const Row cut = std::min(owned_.end, row + task_rows);
      const Extent last = table_.partition(table_.partition_of(cut - 1));
      const Row end = std::min(last.end, owned_.end);
      const bool is_hot = (end - std::max(last.begin, row)) * team_.size() > owned_.size() * 5 / 4;
      if (are_windows_independent()) {
        tasks_.push_back({{row, cut}});
      } else if (is_hot && last.begin > row) {
        tasks_.push_back({{row, last.begin}});
      } else {
        tasks_.push_back({{row, end}, is_hot});
      }
    }
    found_.decision = {"parallel", static_cast<int>(std::min<size_t>(team_.size(), tasks_.size())),
                       are_windows_independent() ? "the windows are independent"
                                                 : "the partitions are independent"};
    if (tasks_.size() == 1) found_.decision = {"sequential", 1, "the input is small"};
  }

  // `evaluate(rows)` is called for the task's share of each partition.
  template <class Evaluate>
  void for_each_partition(Task& task, PartitionState& state, Evaluate evaluate) {
    const Splitter splitter(prepared_);
    for (size_t i = table_.partition_of(task.rows.begin); table_.bounds[i] < task.rows.end; ++i) {
      state.partition = table_.partition(i);
      state.carry = entry_.carry;
      state.blocked_at.reset();
      const Extent rows{std::max(task.rows.begin, state.partition.begin),
                        std::min(task.rows.end, state.partition.end)};
      task.stats.windows =
          saturating_add(task.stats.windows, splitter.count(state.partition, rows));
      evaluate(rows);
      if (state.blocked_at) task.undecided.push_back({*state.blocked_at, rows.end});
    }
    task.carry = state.carry;
  }

  void run_alone(Task& task) {
    // Local, so that workers write to no shared cache line.
    MatchList matches;
    Task own = task;
    PartitionState state{prepared_, consumed_, matches, own.stats, {}};
    Sequential sequential(prepared_, consumed_, team_.interrupt());
    for_each_partition(own, state, [&](Extent rows) { sequential.run(state, rows); });
    task = std::move(own);
    task.pieces.push_back(std::move(matches));
  }

  void run_hot_partition(Task& task) {
    MatchList piece;
    PartitionState state{prepared_, consumed_, piece, task.stats, {}};
    Scheduler scheduler(state, settings_, make_model(), team_.interrupt());
    for_each_partition(task, state, [&](Extent rows) {
      if (strategy_ == Strategy::Auto) {
        const Row rest = run_in_cuts(state, rows, team_, task.pieces);
        found_.decision = rest < rows.end
                              ? run_adaptively(state, {rest, rows.end}, scheduler, team_)
                              : Decision{"parallel", team_.size(),
                                         "matches only skip rows, so the partition was cut"};
        return;
      }
      scheduler.begin(rows);
      if (settings_.simulation) return simulate(scheduler, team_.size(), team_.interrupt());
      run_on_threads(scheduler, team_, team_.size());
    });
    task.pieces.push_back(std::move(piece));
  }

  std::unique_ptr<CompletionModel> make_model() const {
    if (settings_.fixed_probability)
      return std::make_unique<FixedModel>(*settings_.fixed_probability);
    if (!settings_.contrary_model)
      return std::make_unique<MarkovModel>(prepared_.code.fewest_rows());
    std::unordered_set<Row> completing;
    const Findings truth = find_matches(prepared_, owned_, entry_, Strategy::Sequential, {}, team_);
    for (const MatchList& piece : truth.pieces) {
      for (size_t match = 0; match < piece.size(); ++match) completing.insert(piece.start(match));
    }
    return std::make_unique<ContraryModel>(std::move(completing));
  }

  void summarise() {
    Seam& exit = found_.exit;
    exit.carry = entry_.carry;
    std::vector<Extent> undecided;
    for (size_t i = 0; i < tasks_.size(); ++i) {
      found_.stats.add(tasks_[i].stats);
      for (MatchList& piece : tasks_[i].pieces) {
        found_.stats.matches += static_cast<int64_t>(piece.size());
        found_.pieces.push_back(std::move(piece));
      }
      exit.carry.next_start = std::max(exit.carry.next_start, tasks_[i].carry.next_start);
      undecided.insert(undecided.end(), tasks_[i].undecided.begin(), tasks_[i].undecided.end());
    }
    exit.carry.matches += found_.stats.matches;
    found_.is_blocked = !undecided.empty();
    for (Word word = word_of(owned_.end); first_row(word) < table_.rows; ++word) {
      for_each_lane(consumed_[word] & lanes_within(word, owned_.end, kEndless),
                    [&](int lane) { exit.consumed.push_back(first_row(word) + lane); });
    }
    if (prepared_.plan.rows == RowsPerMatch::AllWithUnmatched) {
      const Extent rows{std::max(owned_.begin, entry_.covered_until), owned_.end};
      exit.covered_until = insert_unmatched_rows(found_.pieces, rows, undecided);
    }
  }

  const Prepared& prepared_;
  const Table& table_;
  Extent owned_;
  const Seam& entry_;
  Strategy strategy_;
  const SpeculationSettings& settings_;
  Team& team_;
  ConsumedSet consumed_;
  std::vector<Task> tasks_;
  Findings found_;
};

}  // namespace

Findings find_matches(const Prepared& prepared, Extent owned, const Seam& entry, Strategy strategy,
                      const SpeculationSettings& settings, Team& team) {
  return Driver(prepared, owned, entry, strategy, settings, team).run();
}

}  // namespace spectre
