#include "run/driver.hpp"

#include "output/unmatched.hpp"
#include "run/cuts.hpp"
#include "window/group_sequential.hpp"

namespace spectre {
namespace {

// Fewer rows are not worth waking a thread for.
constexpr int64_t kLeastRowsPerTask = 1 << 13;

// What one rule found in one task. Workers write to no shared cache line.
struct alignas(64) Yield {
  std::vector<MatchList> pieces;
  MatchList last_piece;
  Stats stats;
  Carry carry;
};

// Rows that one worker takes: whole partitions, or a cut of one whose windows are independent.
struct Task {
  Extent rows;
  bool needs_team = false;  // One partition, which is too much for one worker.
  std::vector<Yield> yields = {};
  std::vector<Extent> undecided = {};
};

class Driver {
 public:
  Driver(std::span<const Prepared* const> group, Extent owned, std::span<const Seam> entries,
         Strategy strategy, const SpeculationSettings& settings, Team& team)
      : group_(group),
        table_(group[0]->table),
        owned_(owned),
        entries_(entries),
        strategy_(strategy),
        settings_(settings),
        team_(team),
        consumed_(table_.rows) {
    for (const Seam& entry : entries) {
      for (const Row row : entry.consumed) consumed_.add(word_of(row), bit_of(row));
    }
  }

  std::vector<Findings> run() {
    for (const Prepared* rule : group_) {
      if (!rule->table.has_sound_times) Splitter::check_times(*rule);
    }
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
    std::vector<Findings> found;
    for (size_t rule = 0; rule < group_.size(); ++rule) found.push_back(summarise(rule));
    return found;
  }

 private:
  bool are_windows_independent() const {
    const Plan& plan = group_[0]->plan;
    return !plan.windows_interact && !(table_.open && plan.windows_wait);
  }

  void plan_tasks() {
    if (owned_.size() == 0) return;
    if (strategy_ != Strategy::Auto || team_.size() == 1) {
      const bool speculates = strategy_ == Strategy::Speculative;
      tasks_.push_back({owned_, speculates});
      int workers = speculates ? team_.size() : 1;
      if (workers > 1 && !settings_.simulation && !settings_.oversubscribe)
        workers = std::min(workers, team_.cores());
      decision_ = {speculates ? "speculative" : "sequential", workers,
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
    decision_ = {"parallel", static_cast<int>(std::min<size_t>(team_.size(), tasks_.size())),
                 are_windows_independent() ? "the windows are independent"
                                           : "the partitions are independent"};
    if (tasks_.size() == 1) decision_ = {"sequential", 1, "the input is small"};
  }

  std::vector<PartitionState> states_of(Task& task) {
    task.yields.resize(group_.size());
    std::vector<PartitionState> states;
    for (size_t rule = 0; rule < group_.size(); ++rule) {
      Yield& yield = task.yields[rule];
      states.push_back({*group_[rule], consumed_, yield.last_piece, yield.stats, {}});
    }
    return states;
  }

  // `evaluate(rows)` is called for the task's share of each partition in which a window opens.
  template <class Evaluate>
  void for_each_partition(Task& task, GroupState states, Evaluate evaluate) {
    WindowQueue windows(states);
    const auto hops = [](const Prepared* rule) {
      return rule->plan.window.opens == WindowPlan::Opens::Every;
    };
    // Other windows open where a bitmap says, whatever the partition.
    const bool some_hop = std::ranges::any_of(group_, hops);
    const auto count_windows = [&](Extent partition, Extent rows) {
      for (int rule = 0; rule < std::ssize(states); ++rule) {
        int64_t& count = states[rule].stats.windows;
        count = saturating_add(count, windows.splitter(rule).count(partition, rows));
      }
    };
    if (!some_hop) count_windows({}, task.rows);
    for (size_t i = table_.partition_of(task.rows.begin); table_.bounds[i] < task.rows.end; ++i) {
      if (!some_hop) {
        const Row from = std::max(task.rows.begin, table_.bounds[i]);
        const Row opening = windows.first_opening({}, {from, task.rows.end});
        if (opening == task.rows.end) break;
        i = table_.partition_of(opening, i);
      }
      const Extent partition = table_.partition(i);
      const Extent rows{std::max(task.rows.begin, partition.begin),
                        std::min(task.rows.end, partition.end)};
      for (size_t rule = 0; rule < states.size(); ++rule) {
        states[rule].partition = partition;
        states[rule].carry = entries_[rule].carry;
        states[rule].blocked_at.reset();
      }
      if (some_hop) count_windows(partition, rows);
      evaluate(rows);
      if (states[0].blocked_at) task.undecided.push_back({*states[0].blocked_at, rows.end});
    }
    for (size_t rule = 0; rule < states.size(); ++rule)
      task.yields[rule].carry = states[rule].carry;
  }

  void run_alone(Task& task) {
    std::vector<PartitionState> states = states_of(task);
    GroupSequential sequential(states, team_.interrupt());
    for_each_partition(task, states, [&](Extent rows) { sequential.run(rows); });
  }

  void run_hot_partition(Task& task) {
    std::vector<PartitionState> states = states_of(task);
    Scheduler scheduler(states, settings_, make_model(), team_.interrupt());
    for_each_partition(task, states, [&](Extent rows) {
      if (strategy_ == Strategy::Auto) {
        const Row rest = run_in_cuts(states[0], rows, team_, task.yields[0].pieces);
        decision_ = rest < rows.end ? run_adaptively(states, {rest, rows.end}, scheduler, team_)
                                    : Decision{"parallel", team_.size(),
                                               "matches only skip rows, so the partition was cut"};
        return;
      }
      decision_ = run_speculatively(states, rows, scheduler, team_);
    });
  }

  // Null for the one that learns.
  std::unique_ptr<CompletionModel> make_model() const {
    if (settings_.fixed_probability)
      return std::make_unique<FixedModel>(*settings_.fixed_probability);
    if (!settings_.contrary_model) return nullptr;
    std::unordered_set<Row> completing;
    for (const Findings& truth :
         find_matches(group_, owned_, entries_, Strategy::Sequential, {}, team_)) {
      for (const MatchList& piece : truth.pieces) {
        for (size_t match = 0; match < piece.size(); ++match) completing.insert(piece.start(match));
      }
    }
    return std::make_unique<ContraryModel>(std::move(completing));
  }

  // The windows that were not opened, and would each have bound a first row. Only earlier windows
  // can have consumed that. A skip is taken to reach past the last row of its match.
  int64_t count_hopeless(const Prepared& rule, const std::deque<MatchList>& pieces,
                         const Seam& entry) const {
    if (!rule.hopeful) return 0;
    const auto hopeless = [&](Word word) {
      return rule.hopeful->all[word] & ~rule.starts[word] & ~consumed_[word];
    };
    Row from = std::max(owned_.begin, entry.carry.next_start);
    int64_t count = 0;
    for (const MatchList& piece : pieces) {
      for (size_t match = 0; rule.plan.skip.to != SkipPlan::To::NextRow && match < piece.size();
           ++match) {
        count += count_rows({from, piece.start(match)}, hopeless);
        from = std::max(from, piece.spans(match).back().last() + 1);
      }
    }
    return count + count_rows({from, owned_.end}, hopeless);
  }

  Findings summarise(size_t rule) {
    Findings found;
    found.decision = decision_;
    Seam& exit = found.exit;
    exit.carry = entries_[rule].carry;
    std::vector<Extent> undecided;
    for (Task& task : tasks_) {
      Yield& yield = task.yields[rule];
      found.stats.add(yield.stats);
      yield.pieces.push_back(std::move(yield.last_piece));
      for (MatchList& piece : yield.pieces) {
        found.stats.matches += static_cast<int64_t>(piece.size());
        found.pieces.push_back(std::move(piece));
      }
      exit.carry.next_start = std::max(exit.carry.next_start, yield.carry.next_start);
      undecided.insert(undecided.end(), task.undecided.begin(), task.undecided.end());
    }
    if (group_[rule]->plan.window.opens == WindowPlan::Opens::Row)
      found.stats.windows += group_[rule]->rows_left_out();
    found.stats.groups_created += count_hopeless(*group_[rule], found.pieces, entries_[rule]);
    exit.carry.matches += found.stats.matches;
    found.is_blocked = !undecided.empty();
    for (Word word = word_of(owned_.end); first_row(word) < table_.rows; ++word) {
      for_each_lane(consumed_[word] & lanes_within(word, owned_.end, kEndless),
                    [&](int lane) { exit.consumed.push_back(first_row(word) + lane); });
    }
    if (group_[rule]->plan.rows == RowsPerMatch::AllWithUnmatched) {
      const Extent rows{std::max(owned_.begin, entries_[rule].covered_until), owned_.end};
      exit.covered_until = insert_unmatched_rows(found.pieces, rows, undecided);
    }
    return found;
  }

  std::span<const Prepared* const> group_;
  const Table& table_;
  Extent owned_;
  std::span<const Seam> entries_;
  Strategy strategy_;
  const SpeculationSettings& settings_;
  Team& team_;
  ConsumedSet consumed_;
  std::vector<Task> tasks_;
  Decision decision_;
};

}  // namespace

std::vector<Findings> find_matches(std::span<const Prepared* const> group, Extent owned,
                                   std::span<const Seam> entries, Strategy strategy,
                                   const SpeculationSettings& settings, Team& team) {
  return Driver(group, owned, entries, strategy, settings, team).run();
}

Findings find_matches(const Prepared& prepared, Extent owned, const Seam& entry, Strategy strategy,
                      const SpeculationSettings& settings, Team& team) {
  const Prepared* alone = &prepared;
  return std::move(find_matches({&alone, 1}, owned, {&entry, 1}, strategy, settings, team)[0]);
}

}  // namespace spectre
