#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <davit/cloud/capabilities.hpp>
#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/cloud/security_group.hpp>
#include <davit/testing/actions.hpp>

namespace davit::testing {

/// The provider "mock", in the scope "region-1/project-1". The methods that only describe it may
/// be called freely, even on a `StrictMock`. Any other fails with `Code::unsupported` until it is
/// given an action, so a forgotten expectation can never pass for an absent instance. By default it
/// supports every field of a spec.
class MockProvider : public Provider {
 public:
  MockProvider();
  ~MockProvider() override;

  MOCK_METHOD(std::string, name, (), (const, override));
  MOCK_METHOD(Task<Scope>, scope, (), (override));
  MOCK_METHOD(std::set<SpecField>, supported_fields, (), (const, override));
  MOCK_METHOD(AddressPreference, address_preference, (), (const, override));

  MOCK_METHOD(Task<Lookup>, find, (InstanceIdentifier id), (override));
  MOCK_METHOD(Task<std::vector<InstanceStatus>>, list, (InstanceFilter filter), (override));
  MOCK_METHOD(Task<Creation>, create, (InstanceSpec spec, OwnerMark owner), (override));
  MOCK_METHOD(Task<void>, destroy, (InstanceIdentifier id), (override));
};

/// `MockProvider` with these five capabilities. It never gains another, which `Cloud` would call in
/// tests that do not expect it. By default a batch is never the cheaper way.
class MockFullProvider : public MockProvider,
                         public PowerControl,
                         public BatchLookup,
                         public FloatingIps,
                         public OwnedResources,
                         public Diagnostics {
 public:
  MockFullProvider();
  ~MockFullProvider() override;

  MOCK_METHOD(Task<void>, start, (InstanceIdentifier id), (override));
  MOCK_METHOD(Task<void>, stop, (InstanceIdentifier id), (override));
  MOCK_METHOD(Task<double>, batch_cost, (std::size_t count), (override));
  MOCK_METHOD(Task<std::vector<InstanceStatus>>, find_many, (LookupBatch batch), (override));
  MOCK_METHOD(Task<Attachment>, attach_floating_ip,
              (InstanceIdentifier id, FloatingIpSpec spec, OwnerMark owner), (override));
  MOCK_METHOD(Task<std::vector<OwnedResource>>, list_owned, (OwnerFilter filter), (override));
  MOCK_METHOD(Task<void>, remove_owned, (OwnedResource resource), (override));
  MOCK_METHOD(Task<std::vector<Finding>>, diagnose, (), (override));
};

/// `MockFullProvider` with what the engine for owned resources uses if it is there. By default
/// `parts_of` gives no answer.
class MockOwningProvider : public MockFullProvider, public ConfirmedRemoval, public SpecCheck {
 public:
  MockOwningProvider();
  ~MockOwningProvider() override;

  MOCK_METHOD(std::optional<std::vector<PartName>>, parts_of, (const InstanceSpec& spec),
              (const, override));
  MOCK_METHOD(Task<bool>, remove_if_found, (OwnedResource resource), (override));
  MOCK_METHOD(Task<void>, check_spec,
              (InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip), (override));
};

class MockActionsProvider : public MockProvider, public RebootControl, public ConsoleOutput {
 public:
  MockActionsProvider();
  ~MockActionsProvider() override;

  MOCK_METHOD(Task<void>, reboot, (InstanceIdentifier id, RebootKind kind), (override));
  MOCK_METHOD(Task<std::string>, console_output, (InstanceIdentifier id), (override));
};

class MockSecurityGroupProvider : public MockProvider, public SecurityGroups {
 public:
  MockSecurityGroupProvider();
  ~MockSecurityGroupProvider() override;

  MOCK_METHOD(Task<std::vector<SecurityGroupStatus>>, list_security_groups, (OwnerFilter filter),
              (override));
  MOCK_METHOD(Task<std::optional<SecurityGroupStatus>>, find_security_group, (std::string id),
              (override));
  MOCK_METHOD(Task<SecurityGroupStatus>, create_security_group,
              (std::string name, std::string network, OwnerMark owner), (override));
  MOCK_METHOD(Task<void>, add_security_rules,
              (std::string group_id, std::vector<SecurityRule> rules), (override));
  MOCK_METHOD(Task<void>, remove_security_rules,
              (std::string group_id, std::vector<SecurityRule> rules), (override));
  MOCK_METHOD(Task<bool>, delete_security_group, (std::string id), (override));
};

}  // namespace davit::testing
