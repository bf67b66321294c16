#include <gmock/gmock.h>

#include <davit/fake/provider.hpp>
#include <davit/testing/conformance.hpp>

namespace davit::testing {
namespace {

enum class BalancerFlaw {
  none,
  lists_nothing,
  gives_no_status,
  writes_each_time,
  keeps_old_members,
  keeps_old_ports,
  trusts_recorded_ids,
  never_searches,
  leaves_its_address,
  removal_needs_the_spec,
};

class FlawedSnapshot final : public LoadBalancerSnapshot {
 public:
  FlawedSnapshot(std::shared_ptr<LoadBalancerSnapshot> inner, BalancerFlaw flaw, bool removing)
      : inner_(std::move(inner)), flaw_(flaw), removing_(removing) {}

  [[nodiscard]] owned::Observation parts() const override {
    auto seen = inner_->parts();
    for (auto& part : seen.parts) part.marked |= flaw_ == BalancerFlaw::trusts_recorded_ids;
    if (removing_ && flaw_ == BalancerFlaw::leaves_its_address) {
      std::erase_if(seen.parts, [](const auto& part) { return part.kind != load_balancer_kind; });
    }
    return seen;
  }

  Result<LoadBalancerPlan> plan(const owned::Record& record) override {
    DAVIT_TRY(auto plan, inner_->plan(record));
    if (flaw_ == BalancerFlaw::gives_no_status) plan.status.reset();
    if (flaw_ == BalancerFlaw::writes_each_time && plan.status && !written_) {
      plan.next = owned::Step{"touch", "touch it", {}, true, [this] { return write(); }};
    }
    return plan;
  }

  Task<bool> remove(owned::Part part) override { return inner_->remove(std::move(part)); }

 private:
  Task<owned::Step::Reply> write() {
    written_ = true;
    co_return owned::Part();
  }

  std::shared_ptr<LoadBalancerSnapshot> inner_;
  BalancerFlaw flaw_;
  bool removing_;
  bool written_ = false;
};

class FlawedBalancers final : public Provider, public LoadBalancers {
 public:
  FlawedBalancers(const Context& context, BalancerFlaw flaw) : cloud_(context), flaw_(flaw) {}

  [[nodiscard]] std::string name() const override { return cloud_.name(); }
  Task<Scope> scope() override { return cloud_.scope(); }
  Task<Lookup> find(InstanceIdentifier id) override { return cloud_.find(id); }
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    return cloud_.list(filter);
  }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return cloud_.create(spec, owner);
  }
  Task<void> destroy(InstanceIdentifier id) override { return cloud_.destroy(id); }

  [[nodiscard]] std::vector<owned::Kind> load_balancer_kinds() const override {
    return cloud_.load_balancer_kinds();
  }

  Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                 owned::Record record,
                                                                 owned::Depth depth) override {
    if (flaw_ == BalancerFlaw::removal_needs_the_spec) DAVIT_CO_CHECK(spec.validate());
    if (flaw_ == BalancerFlaw::never_searches && depth == owned::Depth::search) {
      depth = owned::Depth::lookup;
    }
    for (const auto& [id, name, owner, state, fault, address, served] : cloud_.load_balancers()) {
      if (owner != record.mark) continue;
      if (flaw_ == BalancerFlaw::keeps_old_members && served.members.size() > spec.members.size()) {
        spec.members = served.members;
      }
      if (flaw_ == BalancerFlaw::keeps_old_ports) spec.ports = served.ports;
    }
    DAVIT_CO_TRY(auto inner, co_await cloud_.read_load_balancer(spec, record, depth));
    co_return std::make_shared<FlawedSnapshot>(inner, flaw_, depth == owned::Depth::removal);
  }

  Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) override {
    if (flaw_ == BalancerFlaw::lists_nothing) filter.owner = "nobody";
    return cloud_.list_load_balancer_parts(filter);
  }

  [[nodiscard]] std::size_t balancers() const { return cloud_.load_balancers().size(); }

 private:
  fake::FakeProvider cloud_;
  BalancerFlaw flaw_;
};

TEST(Conformance, EachFlawOfLoadBalancersBreaksItsOwnRuleAndLeavesNoBalancer) {
  const std::vector<std::pair<BalancerFlaw, std::string>> cases{
      {BalancerFlaw::none, ""},
      {BalancerFlaw::lists_nothing, "balancer-create"},
      {BalancerFlaw::gives_no_status, "balancer-create"},
      {BalancerFlaw::writes_each_time, "balancer-steady"},
      {BalancerFlaw::keeps_old_members, "balancer-edits"},
      {BalancerFlaw::keeps_old_ports, "balancer-edits"},
      {BalancerFlaw::trusts_recorded_ids, "balancer-isolation"},
      {BalancerFlaw::never_searches, "balancer-lost-reply"},
      {BalancerFlaw::leaves_its_address, "balancer-removal"},
      {BalancerFlaw::removal_needs_the_spec, "balancer-removal"}};
  for (const auto& [flaw, rule] : cases) {
    SCOPED_TRACE(static_cast<int>(flaw));
    std::weak_ptr<FlawedBalancers> provider;
    const auto verdicts = check_conformance({
        .make =
            [&](const Context& context) {
              auto made = provider.lock();
              if (!made) provider = made = std::make_shared<FlawedBalancers>(context, flaw);
              return made;
            },
        .spec = {.image = "linux", .machine_type = "small"},
        .leftovers =
            [&](const std::string& /*prefix*/) {
              return std::vector<std::string>(provider.lock()->balancers(), "a balancer");
            },
        .patience = std::chrono::seconds(5),
        .long_list = 0,
    });
    std::string broken;
    for (const auto& verdict : verdicts) {
      if (verdict.outcome == RuleVerdict::Outcome::broken) broken += verdict.rule;
      if (rule.empty() && verdict.rule.starts_with("balancer-")) {
        EXPECT_EQ(verdict.outcome, RuleVerdict::Outcome::held) << verdict;
      }
    }
    EXPECT_EQ(broken, rule);
  }
}

}  // namespace
}  // namespace davit::testing
