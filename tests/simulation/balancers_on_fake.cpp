#include <davit/fake/provider.hpp>

#include "balancer_cloud.hpp"
#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

class UnreliableSnapshot final : public LoadBalancerSnapshot {
 public:
  UnreliableSnapshot(std::shared_ptr<Link> link, std::shared_ptr<LoadBalancerSnapshot> snapshot)
      : link_(std::move(link)), snapshot_(std::move(snapshot)) {}

  [[nodiscard]] owned::Observation parts() const override { return snapshot_->parts(); }
  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override {
    return snapshot_->is_unwanted(entry);
  }

  Result<LoadBalancerPlan> plan(const owned::Record& record) override {
    using enum CloudRequest::Effect;
    auto plan = snapshot_->plan(record);
    if (auto* step = plan ? std::get_if<owned::Step>(&plan->next) : nullptr) {
      const CloudRequest request{step->makes.empty() ? updates : creates, "", step->description};
      step->send = std::bind_front(call_unreliably<owned::Step::Reply>, link_, request, step->send);
    }
    return plan;
  }

  Task<bool> remove(owned::Part part) override {
    return call_unreliably<bool>(link_, {CloudRequest::Effect::deletes, "", "remove " + part.id},
                                 std::bind_front(&LoadBalancerSnapshot::remove, snapshot_, part));
  }

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<LoadBalancerSnapshot> snapshot_;
};

/// Faults strike only its calls for load balancers.
class UnreliableBalancers final : public Provider, public LoadBalancers {
 public:
  UnreliableBalancers(std::shared_ptr<Link> link, std::shared_ptr<fake::FakeProvider> fake)
      : link_(std::move(link)), fake_(std::move(fake)) {}

  [[nodiscard]] std::string name() const override { return fake_->name(); }
  Task<Scope> scope() override { return fake_->scope(); }
  Task<Lookup> find(InstanceIdentifier id) override { return fake_->find(id); }
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    return fake_->list(filter);
  }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return fake_->create(spec, owner);
  }
  Task<void> destroy(InstanceIdentifier id) override { return fake_->destroy(id); }

  [[nodiscard]] std::vector<owned::Kind> load_balancer_kinds() const override {
    return fake_->load_balancer_kinds();
  }
  Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) override {
    return fake_->list_load_balancer_parts(filter);
  }
  Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                 owned::Record record,
                                                                 owned::Depth depth) override {
    DAVIT_CO_TRY(
        const auto snapshot,
        co_await call_unreliably<std::shared_ptr<LoadBalancerSnapshot>>(
            link_, {.description = "read " + spec.name},
            std::bind_front(&LoadBalancers::read_load_balancer, fake_, spec, record, depth)));
    co_return std::make_shared<UnreliableSnapshot>(link_, snapshot);
  }

 private:
  std::shared_ptr<Link> link_;
  std::shared_ptr<fake::FakeProvider> fake_;
};

class FakeBalancers final : public BalancerCloud {
 public:
  explicit FakeBalancers(const Context& context)
      : BalancerCloud("fake:///", {.internal = "fake/internal"}, context),
        fake_(std::make_shared<fake::FakeProvider>(context)) {}

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    return std::make_shared<UnreliableBalancers>(std::move(link), fake_);
  }
  void set_times(Duration change, Duration deletion) override {
    fake_->behaviour().balancer_time = change;
    fake_->behaviour().deletion_time = deletion;
  }
  void deny(bool denied) override { fake_->behaviour().false_absence = denied; }
  void hide(const std::string& id, Duration time) override { fake_->hide(id, time); }

  std::string add_instance(const std::string& /*name*/) override {
    return fmt::to_string(++hosts_);
  }
  std::string address_of(const std::string& instance) override { return "172.16.0." + instance; }
  void erase_instance(const std::string& id) override { fake_->erase_load_balancer_part(id); }

  void add_foreign_balancer(const std::string& service) override {
    const LoadBalancerSpec spec{"kubernetes", "default", service, "uid", {{.port = 80}}};
    fake_->add_load_balancer(spec);
  }
  void remove_members(const std::string& balancer) override {
    fake_->edit_load_balancer(balancer, [](auto& one) { one.spec.members.clear(); });
  }

  std::vector<BalancerFacts> balancers() override {
    std::vector<BalancerFacts> all;
    for (const auto& one : fake_->load_balancers()) {
      auto& facts = all.emplace_back(one.id, one.private_address, true);
      for (const auto& address : fake_->load_balancer_addresses()) {
        if (address.attached_to == one.id && facts.internal) facts = {one.id, address.address};
      }
      for (const auto& port : one.spec.ports) {
        auto& members = facts.members[port.port];
        for (const auto& member : one.spec.members) {
          if (member.addresses.empty()) continue;
          members.insert(fmt::format("{}:{}", member.addresses[0].to_string(), port.member_port));
        }
      }
    }
    return all;
  }

 private:
  std::vector<Asset> read_assets() override {
    std::vector<Asset> all;
    for (const auto& one : fake_->load_balancers()) {
      const bool deleting = one.state == fake::LoadBalancer::State::deleting;
      all.push_back({ResourceKind::instance, one.id, one.name, one.owner.value_or(OwnerMark()), "",
                     deleting ? InstanceState::deleting : InstanceState::running});
    }
    for (const auto& one : fake_->load_balancer_addresses()) {
      all.push_back({ResourceKind::floating_ip, one.id, one.address,
                     one.owner.value_or(OwnerMark()), one.attached_to});
    }
    return all;
  }

  std::shared_ptr<fake::FakeProvider> fake_;
  int hosts_ = 0;
};

}  // namespace

std::unique_ptr<BalancerCloud> make_fake_balancers(const Context& context) {
  return std::make_unique<FakeBalancers>(context);
}

}  // namespace davit::simulation
