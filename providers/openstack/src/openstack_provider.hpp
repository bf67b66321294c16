#pragma once

#include <memory>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/cloud/security_group.hpp>

#include "session.hpp"

namespace davit::openstack {

/// Begins a `Client` for each call, and hands it to the function that does the work.
class OpenStackProvider final : public Provider,
                                public PowerControl,
                                public BatchLookup,
                                public SecurityGroups,
                                public IdListing,
                                public FloatingIps,
                                public OwnedResources,
                                public NetworkLookup,
                                public Diagnostics {
 public:
  explicit OpenStackProvider(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] AddressPreference address_preference() const override;
  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const override;
  [[nodiscard]] std::set<SpecField> supported_fields() const override;
  [[nodiscard]] bool pauses_each_service() const override { return true; }
  Task<Scope> scope() override;
  Task<Lookup> find(InstanceIdentifier id) override;
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override;
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override;
  Task<void> destroy(InstanceIdentifier id) override;

  Task<void> start(InstanceIdentifier id) override;
  Task<void> stop(InstanceIdentifier id) override;

  Task<double> batch_cost(std::size_t count) override;
  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override;
  Task<std::vector<std::string>> list_ids() override;

  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override;

  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override;
  Task<void> remove_owned(OwnedResource resource) override;

  Task<void> check_network(std::string network) override;

  Task<std::vector<Finding>> diagnose() override;

  Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) override;
  Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) override;
  Task<SecurityGroupStatus> create_security_group(std::string name, std::string network,
                                                  OwnerMark owner) override;
  Task<void> add_security_rules(std::string group_id, std::vector<SecurityRule> rules) override;
  Task<void> remove_security_rules(std::string group_id, std::vector<SecurityRule> rules) override;
  Task<bool> delete_security_group(std::string id) override;

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace davit::openstack
