#include <limits>

#include <davit/testing/instance_builder.hpp>
#include <davit/testing/mock_load_balancers.hpp>
#include <davit/testing/mock_provider.hpp>
#include <davit/testing/mock_routes.hpp>

namespace davit::testing {
namespace {

using ::testing::AnyNumber;

auto unstubbed(std::string_view method) {
  return CoFail(Error{.code = Code::unsupported,
                      .message = fmt::format("the mock provider has no action for {}", method)});
}

std::set<SpecField> every_spec_field() {
  using enum SpecField;
  return {zone,      interfaces,  security_groups, key_pair, placement_group,
          user_data, boot_volume, extra_volumes,   metadata, options};
}

}  // namespace

MockProvider::MockProvider() {
  ON_CALL(*this, name).WillByDefault(::testing::Return("mock"));
  ON_CALL(*this, scope).WillByDefault(CoReturn(default_scope()));
  ON_CALL(*this, supported_fields).WillByDefault(every_spec_field);
  EXPECT_CALL(*this, name).Times(AnyNumber());
  EXPECT_CALL(*this, scope).Times(AnyNumber());
  EXPECT_CALL(*this, supported_fields).Times(AnyNumber());
  EXPECT_CALL(*this, address_preference).Times(AnyNumber());

  ON_CALL(*this, find).WillByDefault(unstubbed("find"));
  ON_CALL(*this, list).WillByDefault(unstubbed("list"));
  ON_CALL(*this, create).WillByDefault(unstubbed("create"));
  ON_CALL(*this, destroy).WillByDefault(unstubbed("destroy"));
}

MockProvider::~MockProvider() = default;

MockFullProvider::MockFullProvider() {
  ON_CALL(*this, batch_cost).WillByDefault(CoReturn(std::numeric_limits<double>::max()));
  EXPECT_CALL(*this, batch_cost).Times(AnyNumber());

  ON_CALL(*this, start).WillByDefault(unstubbed("start"));
  ON_CALL(*this, stop).WillByDefault(unstubbed("stop"));
  ON_CALL(*this, find_many).WillByDefault(unstubbed("find_many"));
  ON_CALL(*this, attach_floating_ip).WillByDefault(unstubbed("attach_floating_ip"));
  ON_CALL(*this, list_owned).WillByDefault(unstubbed("list_owned"));
  ON_CALL(*this, remove_owned).WillByDefault(unstubbed("remove_owned"));
  ON_CALL(*this, diagnose).WillByDefault(unstubbed("diagnose"));
}

MockFullProvider::~MockFullProvider() = default;

MockOwningProvider::MockOwningProvider() {
  EXPECT_CALL(*this, parts_of).Times(AnyNumber());

  ON_CALL(*this, remove_if_found).WillByDefault(unstubbed("remove_if_found"));
  ON_CALL(*this, check_spec).WillByDefault(unstubbed("check_spec"));
}

MockOwningProvider::~MockOwningProvider() = default;

MockLoadBalancerSnapshot::MockLoadBalancerSnapshot() {
  EXPECT_CALL(*this, parts).Times(AnyNumber());
  EXPECT_CALL(*this, is_unwanted).Times(AnyNumber());

  ON_CALL(*this, plan)
      .WillByDefault(
          ::testing::Return(fail(Code::unsupported, "the mock provider has no action for plan")));
  ON_CALL(*this, remove).WillByDefault(unstubbed("remove"));
}

MockLoadBalancerSnapshot::~MockLoadBalancerSnapshot() = default;

MockLoadBalancerProvider::MockLoadBalancerProvider() {
  ON_CALL(*this, why_load_balancers_are_off).WillByDefault(CoReturn(std::string()));
  ON_CALL(*this, load_balancer_kinds)
      .WillByDefault(::testing::Return(LoadBalancers::load_balancer_kinds()));
  EXPECT_CALL(*this, why_load_balancers_are_off).Times(AnyNumber());
  EXPECT_CALL(*this, why_declined).Times(AnyNumber());
  EXPECT_CALL(*this, load_balancer_kinds).Times(AnyNumber());

  ON_CALL(*this, read_load_balancer).WillByDefault(unstubbed("read_load_balancer"));
  ON_CALL(*this, list_load_balancer_parts).WillByDefault(unstubbed("list_load_balancer_parts"));
}

MockLoadBalancerProvider::~MockLoadBalancerProvider() = default;

MockActionsProvider::MockActionsProvider() {
  ON_CALL(*this, reboot).WillByDefault(unstubbed("reboot"));
  ON_CALL(*this, console_output).WillByDefault(unstubbed("console_output"));
}

MockActionsProvider::~MockActionsProvider() = default;

MockRouteProvider::MockRouteProvider() {
  ON_CALL(*this, list_routes).WillByDefault(unstubbed("list_routes"));
  ON_CALL(*this, add_routes).WillByDefault(unstubbed("add_routes"));
  ON_CALL(*this, remove_routes).WillByDefault(unstubbed("remove_routes"));
}

MockRouteProvider::~MockRouteProvider() = default;

MockSecurityGroupProvider::MockSecurityGroupProvider() {
  ON_CALL(*this, list_security_groups).WillByDefault(unstubbed("list_security_groups"));
  ON_CALL(*this, find_security_group).WillByDefault(unstubbed("find_security_group"));
  ON_CALL(*this, create_security_group).WillByDefault(unstubbed("create_security_group"));
  ON_CALL(*this, add_security_rules).WillByDefault(unstubbed("add_security_rules"));
  ON_CALL(*this, remove_security_rules).WillByDefault(unstubbed("remove_security_rules"));
  ON_CALL(*this, delete_security_group).WillByDefault(unstubbed("delete_security_group"));
}

MockSecurityGroupProvider::~MockSecurityGroupProvider() = default;

}  // namespace davit::testing
