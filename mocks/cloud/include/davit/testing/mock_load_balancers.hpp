#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <davit/cloud/load_balancer.hpp>
#include <davit/testing/mock_provider.hpp>

namespace davit::testing {

/// `parts` and `is_unwanted` may be called freely, and by default show nothing. The other two fail
/// until they are given an action.
class MockLoadBalancerSnapshot : public LoadBalancerSnapshot {
 public:
  MockLoadBalancerSnapshot();
  ~MockLoadBalancerSnapshot() override;

  MOCK_METHOD(owned::Observation, parts, (), (const, override));
  MOCK_METHOD(bool, is_unwanted, (const owned::Entry& entry), (const, override));
  MOCK_METHOD(Result<LoadBalancerPlan>, plan, (const owned::Record& record), (override));
  MOCK_METHOD(Task<bool>, remove, (owned::Part part), (override));
};

/// By default its balancers are on, it declines nothing, and a balancer is its only kind of part.
class MockLoadBalancerProvider : public MockProvider, public LoadBalancers {
 public:
  MockLoadBalancerProvider();
  ~MockLoadBalancerProvider() override;

  MOCK_METHOD(Task<std::string>, why_load_balancers_are_off, (), (override));
  MOCK_METHOD(std::string, why_declined, (const LoadBalancerSpec& spec), (const, override));
  MOCK_METHOD(std::vector<owned::Kind>, load_balancer_kinds, (), (const, override));

  MOCK_METHOD(Task<std::shared_ptr<LoadBalancerSnapshot>>, read_load_balancer,
              (LoadBalancerSpec spec, owned::Record record, owned::Depth depth), (override));
  MOCK_METHOD(Task<MarkedParts>, list_load_balancer_parts, (OwnerFilter filter), (override));
};

}  // namespace davit::testing
