#include "provider.hpp"

#include <map>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/plugin.hpp>
#include <davit/cloud/provider.hpp>

namespace consumer {
namespace {

using namespace davit;

const Scope toy_scope{.region = "north", .project = "toys"};

struct ToyCloud {
  std::string add(const InstanceSpec& spec, std::optional<OwnerMark> owner) {
    const auto id = "toy-" + std::to_string(++made);
    instances[id] = {.identifier = {.provider = "toy", .id = id, .scope = toy_scope},
                     .name = spec.name,
                     .state = InstanceState::running,
                     .native_state = "ON",
                     .machine_type = spec.machine_type,
                     .zone = spec.zone,
                     .addresses = {{.type = AddressType::internal_ip,
                                    .address = "10.0.0." + std::to_string(made),
                                    .network = "main"}},
                     .labels = {{"example.com/rack", "7"}},
                     .owner = std::move(owner)};
    return id;
  }

  std::map<std::string, InstanceStatus::Fields> instances;
  std::map<OwnerMark, OwnedResource> addresses;
  int made = 0;
};

class ToyProvider final : public Provider,
                          public PowerControl,
                          public BatchLookup,
                          public FloatingIps,
                          public OwnedResources,
                          public Diagnostics {
 public:
  explicit ToyProvider(std::shared_ptr<ToyCloud> cloud) : cloud_(std::move(cloud)) {}

  [[nodiscard]] std::string name() const override { return "toy"; }
  [[nodiscard]] std::set<SpecField> supported_fields() const override { return {SpecField::zone}; }
  [[nodiscard]] AddressPreference address_preference() const override {
    return {.primary_network = "main"};
  }
  Task<Scope> scope() override { co_return toy_scope; }

  Task<Lookup> find(InstanceIdentifier id) override {
    if (!id.location.empty()) co_return NotMine{.reason = "it is in " + id.location};
    if (!cloud_->instances.contains(id.id)) co_return Absent{.scope = toy_scope};
    co_return status_of(id.id);
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    std::vector<InstanceStatus> found;
    for (const auto& entry : cloud_->instances) {
      DAVIT_CO_TRY(const auto status, status_of(entry.first));
      if (filter.passes(status)) found.push_back(status);
    }
    co_return found;
  }

  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    DAVIT_CO_CHECK(spec.validate());
    const InstanceFilter marked{.owner = owner};
    DAVIT_CO_TRY(const auto existing, co_await list(marked));
    if (!existing.empty()) co_return existing.front();
    co_return Pending{.reason = cloud_->add(spec, owner) + " is being unwrapped"};
  }

  Task<void> destroy(InstanceIdentifier id) override {
    cloud_->instances.erase(id.id);
    for (auto& entry : cloud_->addresses) {
      if (entry.second.attached_to == id.id) entry.second.attached_to.clear();
    }
    co_return ok();
  }

  Task<void> start(InstanceIdentifier id) override { co_return set(id, InstanceState::running); }
  Task<void> stop(InstanceIdentifier id) override { co_return set(id, InstanceState::stopped); }

  Task<double> batch_cost(std::size_t /*count*/) override { co_return 2.0; }
  Task<std::vector<InstanceStatus>> find_many(LookupBatch /*batch*/) override {
    return list(InstanceFilter());
  }

  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    if (!spec.address.empty()) {
      co_return fail(Code::failed_precondition, "{} is not free", spec.address);
    }
    const auto fresh = "203.0.113." + std::to_string(++cloud_->made);
    const OwnedResource allocated{.kind = ResourceKind::floating_ip,
                                  .id = fresh,
                                  .name = fresh,
                                  .owner = owner,
                                  .scope = toy_scope,
                                  .attached_to = id.id};
    const auto& held = cloud_->addresses.try_emplace(owner, allocated).first->second;
    if (held.attached_to != id.id) co_return fail(Code::failed_precondition, "it is in use");
    co_return IpAddress::parse(held.name).value();
  }

  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    std::vector<OwnedResource> found;
    for (const auto& [mark, address] : cloud_->addresses) {
      if (filter.passes(mark)) found.push_back(address);
    }
    co_return found;
  }

  Task<void> remove_owned(OwnedResource resource) override {
    cloud_->addresses.erase(resource.owner);
    co_return ok();
  }

  Task<std::vector<Finding>> diagnose() override {
    const Finding project{.subject = "project", .detail = toy_scope.project, .problem = false};
    co_return std::vector(1, project);
  }

 private:
  [[nodiscard]] Result<InstanceStatus> status_of(const std::string& id) const {
    auto fields = cloud_->instances.at(id);
    for (const auto& [mark, address] : cloud_->addresses) {
      if (address.attached_to != id) continue;
      fields.addresses.push_back({.type = AddressType::external_ip, .address = address.name});
    }
    return InstanceStatus::make(std::move(fields));
  }

  Result<void> set(const InstanceIdentifier& id, InstanceState state) {
    const auto found = cloud_->instances.find(id.id);
    if (found == cloud_->instances.end()) return fail(Code::not_found, "no {}", id.provider_id());
    found->second.state = state;
    return ok();
  }

  std::shared_ptr<ToyCloud> cloud_;
};

}  // namespace

ProviderEntry toy_entry() {
  const auto cloud = std::make_shared<ToyCloud>();
  cloud->add({.name = "web", .machine_type = "small"}, std::nullopt);
  return {.name = "toy",
          .description = "A cloud in memory",
          .capabilities = capabilities_of<ToyProvider>(),
          .make = [cloud](const ProviderSettings& /*settings*/) {
            return std::make_shared<ToyProvider>(cloud);
          }};
}

}  // namespace consumer

DAVIT_PLUGIN(consumer::toy_entry())
