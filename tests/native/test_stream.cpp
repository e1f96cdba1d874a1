// A query's live stream against the batch run.
#include "feeder.hpp"

namespace spectre {
namespace {

class QueryFeeder : public Feeder {
 public:
  QueryFeeder(const Plan& plan, bool repairs, Strategy strategy)
      : Feeder(repairs, strategy), plan_(plan) {
    stream_ = &reopened();
  }

  int most_workers = 0;
  int64_t versions = 0;

 private:
  LiveStream& reopened() override {
    return own_.emplace(plan_, options(), Accelerators{}, kResultColumns);
  }

  void after_push() override {
    most_workers = std::max(most_workers, own_->query().decision().workers);
    versions = std::max(versions, own_->query().stats().versions_created);
  }

  const Plan& plan_;
  std::optional<LiveStream> own_;
};

TEST_CASE("a stream shares many keys among its workers") {
  const std::vector<Plan> plans = examples::plans();
  for (const auto& [plan, keys] :
       {std::pair(keyed(plans[0]), 3000), {keyed(plans[3]), 40}, {keyed(in_time(plans[4])), 20}}) {
    QueryFeeder feeder(plan, false, Strategy::Auto);
    check_equals_one_run(feeder, plan, 90'000, keys, 60'000, keys);
    CHECK(feeder.most_workers == 3);
  }
}

TEST_CASE("a stream speculates on one key") {
  uint64_t seed = 0;
  for (const Plan& plan : examples::plans()) {
    QueryFeeder feeder(plan, false, Strategy::Speculative);
    check_equals_one_run(feeder, plan, 8000, 1, 2000, ++seed);
    CHECK(feeder.versions > 0);
  }
}

TEST_CASE("a stream lets a window finish before an earlier one") {
  const std::vector<Plan> plans = examples::plans();
  for (auto [plan, keys] : {std::pair(plans[3], 1), {plans[4], 1}, {keyed(in_time(plans[4])), 5}}) {
    plan.measures[1] = plan.measures[0];  // A match number would make the windows wait.
    plan.measure_shapes[1] = plan.measure_shapes[0];
    plan.overtaking = Overtaking::ByRows;
    QueryFeeder feeder(plan, false, Strategy::Auto);
    check_equals_one_run(feeder, plan, 12'000, keys, 300, keys);
  }
}

TEST_CASE("a stream repairs what late events change") {
  const std::vector<Plan> plans = examples::plans();
  for (const auto& [plan, keys] :
       {std::pair(plans[1], 1), {plans[2], 1}, {keyed(in_time(plans[3])), 3}}) {
    QueryFeeder feeder(plan, true, Strategy::Auto);
    check_equals_one_run(feeder, plan, 12'000, keys, 150, keys);
    CHECK(feeder.retractions > 0);
  }
}

}  // namespace
}  // namespace spectre
