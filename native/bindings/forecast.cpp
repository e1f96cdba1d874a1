#include "bindings/forecast.hpp"

#include "bindings/stream.hpp"

namespace spectre {
namespace {

// A stream with its samplers. A change of its rules calls for a new one.
class Sampling {
 public:
  Sampling(BoundStream& bound, Samplers samplers)
      : stream_(bound.stream()), workers_(bound.workers()), samplers_(std::move(samplers)) {
    for (auto& [number, keying] : stream_.keyings()) keying.keys.matching().sample_with(samplers_);
  }

  size_t logged() const {
    size_t total = 0;
    for (const auto& [pool, sampler] : samplers_) total += sampler->logged();
    return total;
  }

  // `first_rows` has the columns to fetch, by pool and place in it.
  py::list survey(const py::dict& first_rows) {
    py::list found;
    for (Survey& each : survey_keys()) {
      if (each.firsts.empty() && each.unbound.empty()) continue;
      const py::tuple place = py::make_tuple(each.pool, each.rule);
      const py::object given = first_rows[place];
      const auto& columns = given.cast<const ResultColumns&>();
      std::vector<Piece> pieces;
      if (!each.firsts.empty())
        pieces.push_back(
            fetch_result_columns({std::move(each.firsts), {}}, *each.store, columns.all));
      found.append(
          py::make_tuple(place, Bytes(std::move(each.seen.all)), Bytes(std::move(each.seen.codes)),
                         columns.hand_over(std::move(pieces)), Bytes(std::move(each.unbound))));
    }
    return found;
  }

 private:
  std::vector<Survey> survey_keys() {
    const py::gil_scoped_release released;
    Team team(workers_, stream_.renew_interrupt(check_signals));
    std::vector<Survey> all;
    for (auto& [number, keying] : stream_.keyings())
      std::ranges::move(keying.keys.survey(team), std::back_inserter(all));
    return all;
  }

  LiveStream& stream_;
  const int workers_;
  const Samplers samplers_;
};

py::object take_log(Sampler& sampler, int rule) {
  Sampler::Log log = sampler.take(rule);
  if (log.sightings.all.empty() && log.matches.empty()) return py::none();
  return py::make_tuple(Bytes(std::move(log.sightings.all)), Bytes(std::move(log.sightings.codes)),
                        Bytes(std::move(log.matches)));
}

}  // namespace

void bind_forecasts(py::module_& module) {
  py::class_<Sampler, std::shared_ptr<Sampler>>(module, "Sampler")
      .def(py::init([](std::vector<int> columns, size_t rules, double per_row, double per_key,
                       double most, double balance) {
        return std::make_shared<Sampler>(std::move(columns), rules,
                                         Sampler::Budget{per_row, per_key, most, balance});
      }))
      .def("balance", &Sampler::balance)
      .def("roll_back", &Sampler::roll_back)
      .def("refill", &Sampler::refill)
      .def("take", take_log);
  py::class_<Sampling>(module, "Sampling")
      .def(py::init<BoundStream&, Samplers>(), py::keep_alive<1, 2>())
      .def("logged", &Sampling::logged)
      .def("survey", &Sampling::survey);
}

}  // namespace spectre
