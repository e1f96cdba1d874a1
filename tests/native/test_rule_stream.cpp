// A rule among others in a live stream, retuned to itself again and again, against its batch run.
#include "feeder.hpp"
#include "stream/rules/rule_stream.hpp"

namespace spectre {
namespace {

class RuleFeeder : public Feeder {
 public:
  RuleFeeder(const Plan& plan, bool repairs) : Feeder(repairs, Strategy::Auto), plan_(plan) {
    stream_ = &reopened();
  }

 private:
  // The pool of the rule, its keying, and the first of its editions.
  static constexpr Number kPool = 1, kKeying = 2, kFirstEdition = 100;

  Term term(Number number, const Plan& plan, Cut since, std::optional<Cut> until = {}) const {
    return {
        rules_->edition(number, plan, true, {0, 1, 2, 3}, kResultColumns, std::make_shared<Cost>()),
        since, until};
  }

  // Beside it: one of each plan by itself, a share group, and a rule without keys.
  LiveStream& reopened() override {
    rules_.emplace(plan_.order_by, options(), Accelerators{}, 64);
    for (Term& each : terms_) each = term(each.edition->number, plan_, each.since, each.until);
    if (terms_.empty()) terms_.push_back(term(kFirstEdition, plan_, {}));
    std::vector<Pool> pools{{kPool, kKeying, {}, {terms_}}};
    const std::vector<Plan> plans = examples::plans();
    const auto alike = [&](Plan plan) { return plan_.partition_by.empty() ? plan : keyed(plan); };
    for (Number at = 0; at < 4; ++at) {
      pools.push_back({10 + at, kKeying, {}, {{term(20 + at, alike(plans[at]), {})}}});
    }
    pools.push_back(
        {30, kKeying, {}, {{term(31, alike(plans[1]), {})}, {term(32, alike(plans[3]), {})}}});
    pools.push_back({40, 41, {}, {{term(42, plans[1], {})}}});
    rules_->change(std::move(pools), {});
    return rules_->stream();
  }

  void after_push() override {
    REQUIRE(rules_->take_faults().empty());
    if (++pushes_ % 3 != 0) return;
    const Cut cut = *(terms_.back().until = {watermark_, arrived_});
    terms_.push_back(term(kFirstEdition + pushes_, plan_, cut));
    rules_->change({{kPool, kKeying, {}, {terms_}}}, std::array{kPool});
    rules_->tidy(horizon(watermark_));
    CHECK(!rules_->usage().empty());
  }

  bool is_counted(const Piece& piece) const override { return piece.edition >= kFirstEdition; }

  const Plan& plan_;
  std::optional<RuleStream> rules_;
  std::vector<Term> terms_;
  Number pushes_ = 0;
};

TEST_CASE("a rule stream shares keys and rules among its workers") {
  const std::vector<Plan> plans = examples::plans();
  for (const auto& [plan, keys] :
       {std::pair(keyed(plans[0]), 300), {keyed(in_time(plans[3])), 8}, {plans[2], 1}}) {
    RuleFeeder feeder(plan, false);
    check_equals_one_run(feeder, plan, 30'000, keys, 9000, keys);
  }
}

TEST_CASE("a rule stream repairs what late events change") {
  const Plan plan = keyed(in_time(examples::plans()[3]));
  RuleFeeder feeder(plan, true);
  check_equals_one_run(feeder, plan, 5000, 3, 150, 3);
  CHECK(feeder.retractions > 0);
}

}  // namespace
}  // namespace spectre
