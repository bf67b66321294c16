#include <davit/fake/provider.hpp>

#include "cloud_link.hpp"

namespace davit::simulation {
namespace {

/// The fake provider has no wire, so faults strike its whole calls.
class UnreliableFake final : public Provider,
                             public BatchLookup,
                             public FloatingIps,
                             public OwnedResources,
                             public ConfirmedRemoval,
                             public Routes,
                             public SecurityGroups,
                             public SpecCheck {
  using Fake = fake::FakeProvider;
  using enum CloudRequest::Effect;

 public:
  UnreliableFake(std::shared_ptr<Link> link, std::shared_ptr<Fake> fake)
      : link_(std::move(link)), fake_(std::move(fake)) {}

  [[nodiscard]] std::string name() const override { return fake_->name(); }
  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return fake_->supported_fields();
  }
  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override {
    return fake_->parts_of(spec);
  }
  Task<Scope> scope() override { return fake_->scope(); }
  Task<double> batch_cost(std::size_t count) override { return fake_->batch_cost(count); }

  Task<Lookup> find(InstanceIdentifier id) override {
    return relay({reads, "", "find " + id.id}, &Fake::find, id);
  }
  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override {
    return relay({reads, "", "find_many"}, &Fake::find_many, batch);
  }
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    const auto subject = filter.owner ? filter.owner->owner : filter.name.value_or("");
    return relay({reads, "", "list " + subject}, &Fake::list, filter);
  }
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    return relay({reads, "", "list_owned " + filter.owner}, &Fake::list_owned, filter);
  }
  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) override {
    return relay({reads, "", "check_spec"}, &Fake::check_spec, spec, floating_ip);
  }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return relay({creates, "", "create " + spec.name}, &Fake::create, spec, owner);
  }
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    return relay({creates, id.id, "attach " + id.id}, &Fake::attach_floating_ip, id, spec, owner);
  }
  Task<void> destroy(InstanceIdentifier id) override {
    return relay({deletes, id.id, "destroy " + id.id}, &Fake::destroy, id);
  }
  Task<void> remove_owned(OwnedResource resource) override {
    return relay({deletes, resource.id, "remove " + resource.id}, &Fake::remove_owned, resource);
  }
  Task<bool> remove_if_found(OwnedResource resource) override {
    return relay({deletes, resource.id, "remove " + resource.id}, &Fake::remove_if_found, resource);
  }

  Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) override {
    return relay({reads, "", "list groups"}, &Fake::list_security_groups, filter);
  }
  Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) override {
    return relay({reads, "", "find " + id}, &Fake::find_security_group, id);
  }
  Task<SecurityGroupStatus> create_security_group(std::string name, std::string network,
                                                  OwnerMark owner) override {
    return relay({creates, "", "create " + name}, &Fake::create_security_group, name, network,
                 owner);
  }
  Task<void> add_security_rules(std::string id, std::vector<SecurityRule> rules) override {
    return relay({updates, "", "add rules to " + id}, &Fake::add_security_rules, id, rules);
  }
  Task<void> remove_security_rules(std::string id, std::vector<SecurityRule> rules) override {
    return relay({updates, "", "remove rules of " + id}, &Fake::remove_security_rules, id, rules);
  }
  Task<bool> delete_security_group(std::string id) override {
    return relay({deletes, id, "remove " + id}, &Fake::delete_security_group, id);
  }

  Task<std::vector<RouteStatus>> list_routes() override {
    return relay({reads, "", "list routes"}, &Fake::list_routes);
  }
  Task<RouteResults> add_routes(std::vector<Route> routes) override {
    return relay({updates, "", "add routes"}, &Fake::add_routes, routes);
  }
  Task<RouteResults> remove_routes(std::vector<Route> routes) override {
    return relay({updates, "", "remove routes"}, &Fake::remove_routes, routes);
  }

 private:
  template <class T, class Base, class... Args>
  Task<T> relay(CloudRequest request, Task<T> (Base::*method)(Args...), const Args&... args) {
    return call_unreliably<T>(link_, std::move(request), std::bind_front(method, fake_, args...));
  }

  std::shared_ptr<Link> link_;
  std::shared_ptr<Fake> fake_;
};

class FakeModel final : public CloudModel {
 public:
  explicit FakeModel(const Context& context)
      : CloudModel({.image = "tiny", .network = "private", .provider_id_prefix = "fake:///"},
                   context.clock),
        fake_(std::make_shared<fake::FakeProvider>(context)) {}

  std::shared_ptr<Provider> connect(std::shared_ptr<Link> link) override {
    return std::make_shared<UnreliableFake>(std::move(link), fake_);
  }

  std::unique_ptr<RouteModel> add_route_table() override { return make_route_model(fake_); }

  std::set<int> open_ports(const std::string& group) override {
    std::set<int> ports;
    for (const auto& one : fake_->security_groups()) {
      for (const auto& rule : one.rules) {
        if (one.id == group && rule.protocol == "tcp") ports.insert(rule.port_min.value_or(0));
      }
    }
    return ports;
  }

  void set_times(Duration boot, Duration deletion) override {
    fake_->behaviour().boot_time = boot;
    fake_->behaviour().deletion_time = deletion;
  }
  void deny(bool denied) override { fake_->behaviour().false_absence = denied; }
  void hide(const std::string& id, Duration time) override { fake_->hide(id, time); }

  std::string add_instance(const std::string& name) override {
    return fake_->add_instance(name).identifier().id;
  }
  std::string copy(const Asset& original, const std::string& name) override {
    return fake_->copy(original.id, name);
  }
  void set_power(const std::string& id, bool on) override {
    fake_->edit_instance(id, [on](InstanceStatus::Fields& fields) {
      fields.state = on ? InstanceState::running : InstanceState::stopped;
    });
  }
  void erase_instance(const std::string& id) override { fake_->erase_instance(id); }

 private:
  std::vector<Asset> read_assets() override {
    std::vector<Asset> all;
    for (const auto& one : fake_->instances()) {
      all.push_back({.id = one.identifier().id,
                     .name = one.name(),
                     .owner = one.fields().owner.value_or(OwnerMark()),
                     .state = one.state(),
                     .flavor = one.fields().machine_type});
    }
    for (const auto& one : fake_->resources()) {
      all.push_back({one.kind, one.id, one.name, one.owner, one.attached_to});
    }
    for (const auto& one : fake_->security_groups()) {
      all.push_back({ResourceKind::other, one.id, one.name, one.owner.value_or(OwnerMark())});
    }
    return all;
  }

  std::shared_ptr<fake::FakeProvider> fake_;
};

}  // namespace

std::unique_ptr<CloudModel> make_fake_model(const Context& context) {
  return std::make_unique<FakeModel>(context);
}

}  // namespace davit::simulation
