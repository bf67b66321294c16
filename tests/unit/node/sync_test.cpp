#include "fixture.hpp"
#include "modifiers.hpp"

namespace davit::testing {
namespace {

class NodeSync : public NodeControllers {
 protected:
  NodeSync() {
    add_instance(InstanceBuilder("vm").internal_ip("10.1.0.1", "a").internal_ip("10.2.0.1", "b"));
    // As another manager left it: with no scope, and in an order that is not ours.
    server.add(NodeBuilder("web")
                   .ready()
                   .provider_id("fake:///vm")
                   .address("InternalIP", "10.2.0.1")
                   .address("InternalIP", "10.1.0.1")
                   .build());
    harness.run_until_idle();
    server.clear_calls();
  }
};

TEST_F(NodeSync, RecordsTheScopeAtStartUpAndKeepsTheOrderOfAnUnchangedSet) {
  EXPECT_THAT(stored("web"), HasAnnotation(node::scope_annotation, "region-1/project-1"));
  EXPECT_THAT(addresses_of("web"), ElementsAre("10.2.0.1", "10.1.0.1"));
}

TEST_F(NodeSync, WritesNothingWhenOnlyTheOrderOfAReplyChanges) {
  for (int period = 0; period < 4; ++period) {
    provider.edit_instance("vm", [](auto& fields) { std::ranges::reverse(fields.addresses); });
    harness.run_for(5min);
  }
  EXPECT_EQ(provider.count(Operation::find), 5);
  EXPECT_EQ(server.count({.verb = "patch"}), 0);
}

TEST_F(NodeSync, FollowsANewAddressAndAResizeButKeepsThePrimaryIp) {
  provider.edit_instance("vm", [](InstanceStatus::Fields& fields) {
    fields.machine_type = "large";
    fields.addresses.push_back({.type = AddressType::external_ip, .address = "192.0.2.1"});
  });
  harness.run_for(5min);

  EXPECT_THAT(addresses_of("web"), ElementsAre("10.2.0.1", "10.1.0.1", "192.0.2.1"));
  EXPECT_THAT(stored("web"), HasLabel(node::instance_type_label, "large"));
}

TEST_F(NodeSync, AnEmptyListOfAddressesChangesNothing) {
  provider.edit_instance("vm", [](auto& fields) { fields.addresses.clear(); });
  harness.run_for(11min);
  EXPECT_THAT(addresses_of("web"), SizeIs(2));
}

TEST_F(NodeSync, OtherCredentialsAreReportedOnceAndNeverChangeTheRecordedScope) {
  provider.set_scope({"region-1", "project-2"});
  harness.run_for(11min);
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("InstanceNotMine")));
  EXPECT_EQ(server.count({.resource = "events"}), 1);
  EXPECT_EQ(server.count({.verb = "patch"}), 0);
}

TEST_F(NodeSync, KeepsAnAddressThatTheInstanceStillHas) {
  const auto give = [&](const char* listed, const char* unlisted) {
    provider.edit_instance("vm", [&](InstanceStatus::Fields& fields) {
      fields.addresses = {{.address = "10.2.0.1"}, {.address = listed}};
      fields.unlisted_addresses = {{.address = {.address = unlisted}}};
    });
    harness.run_for(5min);
    return addresses_of("web");
  };
  EXPECT_THAT(give("fd00::5", "fd00::9"), ElementsAre("10.2.0.1", "fd00::5"));
  EXPECT_THAT(give("fd00::1", "fd00::5"), ElementsAre("10.2.0.1", "fd00::5"));
  EXPECT_THAT(give("fd00::1", "fd00::9"), ElementsAre("10.2.0.1", "fd00::1"));
}

TEST_F(NodeSync, ANewAddressTakesThePlaceOfALostOneOfItsFamily) {
  for (const auto* ipv4 : {"10.2.0.1", "10.3.0.1"}) {
    provider.edit_instance("vm", [&](InstanceStatus::Fields& fields) {
      fields.addresses = {{.address = ipv4}, {.address = "fd00::1"}};
    });
    harness.run_for(5min);
    EXPECT_THAT(addresses_of("web"), ElementsAre(ipv4, "fd00::1"));
  }
}

TEST_F(NodeSync, AnOrderThatIsConfiguredLaterAppliesToAnUnchangedSet) {
  auto synced = stored("web");
  const AddressPreference sorted{.cidr_order = {Cidr::parse("10.1.0.0/16").value()}};
  ASSERT_THAT(node::set_addresses(provider.instances().at(0), sorted)(synced), IsOk());
  EXPECT_EQ(synced.status.addresses.at(0).address, "10.1.0.1");
}

TEST(NodeWrites, WhatTheServerDidNotKeepIsNamed) {
  Simulation simulation;
  const Cloud cloud(simulation.context(),
                    std::make_shared<fake::FakeProvider>(simulation.context()));
  const auto instance = InstanceBuilder("vm").build();
  const node::Options options;
  const node::Writes writes{node::initialization(cloud, instance, options).back()};
  auto written = runtime::preview(NodeBuilder("web").build(), writes).value();
  EXPECT_THAT(node::check_kept(written, writes), IsOk());

  written.metadata.annotations.clear();
  EXPECT_THAT(
      node::check_kept(written, writes),
      FailsWith(Code::failed_precondition, "keep the annotation davit.dev/instance-scope:"));
}

}  // namespace
}  // namespace davit::testing
