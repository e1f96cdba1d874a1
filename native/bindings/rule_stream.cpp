#include "stream/rules/rule_stream.hpp"

#include "bindings/convert.hpp"
#include "bindings/stream.hpp"

namespace spectre {
namespace {

using GivenCut = std::pair<py::object, int64_t>;
using GivenTerm = std::tuple<std::shared_ptr<Edition>, GivenCut, std::optional<GivenCut>>;
using GivenPool = std::tuple<Number, Number, GivenCut, std::vector<std::vector<GivenTerm>>>;

// What a push has found, by edition. It stays in the core until Python asks for it.
class Harvest {
 public:
  explicit Harvest(std::vector<Piece> found) : pieces_(std::move(found)) {
    std::ranges::stable_sort(pieces_, {}, &Piece::edition);
  }

  Harvest(Harvest&&) = default;

  std::span<const Piece> pieces() const { return pieces_; }

  std::vector<Number> editions() const {
    std::vector<Number> numbers;
    for (const Piece& piece : pieces_) {
      if (numbers.empty() || numbers.back() != piece.edition) numbers.push_back(piece.edition);
    }
    return numbers;
  }

  // Once for each edition.
  py::list take(Number edition, const ResultColumns& columns) {
    const auto own = std::ranges::equal_range(pieces_, edition, {}, &Piece::edition);
    return columns.hand_over(
        {std::make_move_iterator(own.begin()), std::make_move_iterator(own.end())});
  }

  void discard(const std::set<Number>& editions) {
    std::erase_if(pieces_, [&](const Piece& piece) { return editions.contains(piece.edition); });
  }

 private:
  std::vector<Piece> pieces_;
};

class BoundRuleStream final : public BoundStream {
 public:
  BoundRuleStream(const std::vector<std::tuple<int, bool, bool>>& clock,
                  const StoredColumns& stored, bool clocked, bool repairs, py::handle tuning,
                  int workers, const std::string& strategy)
      : BoundStream(tuning, strategy == "sequential" ? 1 : workers, strategy),
        rules(sort_keys_of(clock), read_stream_options(stored, clocked, repairs, tuning),
              read_accelerators(tuning), tuning.attr("long_span").cast<int64_t>()) {}

  LiveStream& stream() override { return rules.stream(); }

  void change(const std::vector<GivenPool>& given, const std::vector<Number>& dropped) {
    std::vector<Pool> pools;
    for (const auto& [number, keying, start, members] : given) {
      Pool& pool = pools.emplace_back(Pool{number, keying, cut_of(start), {}});
      for (const std::vector<GivenTerm>& terms : members) {
        pool.members.emplace_back();
        for (const auto& [edition, since, until] : terms) {
          pool.members.back().push_back(
              {edition, cut_of(since), until ? std::optional(cut_of(*until)) : std::nullopt});
        }
      }
    }
    rules.change(std::move(pools), dropped);
  }

  py::dict usage() const {
    py::dict held;
    for (const auto& [edition, own] : rules.usage()) {
      held[py::int_(edition)] = py::make_tuple(own.keys, own.bytes);
    }
    return held;
  }

  RuleStream rules;

 private:
  static std::vector<SortKey> sort_keys_of(const std::vector<std::tuple<int, bool, bool>>& given) {
    std::vector<SortKey> keys;
    for (const auto& [column, descending, nulls_first] : given) {
      keys.push_back({column, descending, nulls_first});
    }
    return keys;
  }

  Cut cut_of(const GivenCut& given) { return {to_time(given.first), given.second}; }
};

}  // namespace

void bind_rule_stream(py::module_& module) {
  using Own = BoundRuleStream;
  py::class_<Cost, std::shared_ptr<Cost>>(module, "Cost")
      .def(py::init())
      .def_readonly("evaluations", &Cost::evaluations)
      .def_readonly("matches", &Cost::matches)
      .def_readonly("seconds", &Cost::seconds);
  py::class_<Edition, std::shared_ptr<Edition>>(module, "Edition")
      .def("adopt", [](const Edition& own, const py::bytes& words, Number keying, Number pool) {
        return Bytes(as_keys_of_rule(integers_in(words), own.plan, keying, pool));
      });
  py::class_<Fault>(module, "Fault")
      .def_readonly("edition", &Fault::edition)
      .def("throw", [](const Fault& fault) { std::rethrow_exception(fault.error); });
  py::class_<Harvest>(module, "Harvest")
      .def("editions", &Harvest::editions)
      .def("take", &Harvest::take)
      .def("discard", &Harvest::discard);
  py::class_<Own, BoundStream>(module, "RuleStream")
      .def(py::init<const std::vector<std::tuple<int, bool, bool>>&, const StoredColumns&, bool,
                    bool, py::handle, int, const std::string&>())
      .def("edition",
           [](Own& own, Number number, const Plan& plan, bool waits, std::vector<int> columns,
              const ResultColumns& results, std::shared_ptr<Cost> cost) {
             return own.rules.edition(number, plan, waits, std::move(columns), results.all,
                                      std::move(cost));
           })
      .def("change", &Own::change)
      .def("harvest", [](Own& own, py::handle watermark, py::handle horizon,
                         bool closes) { return Harvest(own.advance(watermark, horizon, closes)); })
      .def("count_matches",
           [](Own& own, const Harvest& found) { own.rules.count_matches(found.pieces()); })
      .def("take_faults", [](Own& own) { return own.rules.take_faults(); })
      .def("waiting_bytes",
           [](Own& own) { return own.stream().rows_waiting() * own.stream().bytes_per_row(); })
      .def("tidy", [](Own& own, py::handle horizon) { own.rules.tidy(own.to_time(horizon)); })
      .def("usage", &Own::usage);
}

}  // namespace spectre
