#include <davit/testing/conformance.hpp>
#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "support/function_transport.hpp"

namespace davit::testing {
namespace {

void expect_conformance_on_fake_ec2(const fake_ec2::Behaviour& behaviour) {
  std::optional<FakeEc2> cloud;
  const auto make = [&](const Context& context) -> Result<std::shared_ptr<Provider>> {
    if (!cloud) cloud.emplace(context).behaviour() = behaviour;
    return cloud->provider(context);
  };
  const auto make_lossy = [&](const Context& context) {
    const auto launches = [](const http::Request& one) {
      return one.body.contains("=RunInstances");
    };
    return cloud.value().provider(context, losing_replies(cloud.value().transport(), launches));
  };
  const auto leftovers = [&](const std::string& /*prefix*/) {
    std::vector<std::string> ids;
    const auto& held = cloud.value().inventory();
    for (const auto& [id, instance] : held.instances) {
      if (instance.state != "terminated") ids.push_back(id);
    }
    for (const auto& [id, volume] : held.volumes) ids.push_back(id);
    for (const auto& [id, address] : held.addresses) ids.push_back(id);
    for (const auto& [id, balancer] : held.load_balancers) ids.push_back(id);
    for (const auto& [id, group] : held.target_groups) ids.push_back(id);
    for (const auto& [id, group] : held.security_groups) {
      if (group.rules.size() > 1) ids.push_back("rules of " + id);
    }
    return ids;
  };
  expect_conformance({.make = make,
                      .spec = {.image = "linux",
                               .machine_type = "m5.large",
                               .interfaces = {{.network = "main", .subnet = "front"},
                                              {.network = "main", .subnet = "back"}},
                               .security_groups = {"web"},
                               .boot_volume = VolumeSpec{.size_gib = 20},
                               .extra_volumes = {{.name = "data", .size_gib = 5}},
                               .metadata = {{"team", "a b&c=d+é"}}},
                      .capabilities = ec2::provider_entry().capabilities,
                      .name_ending = R"(2*?\[x)",
                      .leftovers = leftovers,
                      .lost_reply = make_lossy,
                      .long_list = 8,
                      .load_balancer_options = {
                          {"service.beta.kubernetes.io/aws-load-balancer-type", "nlb"},
                          {"service.beta.kubernetes.io/aws-load-balancer-internal", "true"}}});
}

TEST(FakeEc2, TheProviderConformsOnIt) { expect_conformance_on_fake_ec2({}); }

TEST(FakeEc2, TheProviderConformsWhenItIsSlowAndLags) {
  using std::chrono::seconds;
  expect_conformance_on_fake_ec2({.lag = seconds(3),
                                  .boot_time = seconds(20),
                                  .shutdown_time = seconds(10),
                                  .page_size = 1,
                                  .balancer_time = seconds(60)});
}

// moto has no client tokens and no lag, so these follow AWS's "Ensuring idempotency".
TEST(FakeEc2, AClientTokenGivesItsFirstInstanceEvenOutOfSight) {
  using ::testing::HasSubstr;
  using ::testing::ThrowsMessage;
  Simulation loop;
  const FakeEc2 cloud(loop.context());
  cloud.behaviour().lag = std::chrono::minutes(1);
  const auto launch = [&](const char* type) {
    return cloud.call("RunInstances",
                      {{"ImageId", "ami-0000000a"}, {"InstanceType", type}, {"ClientToken", "t"}});
  };
  launch("small");
  const auto id = cloud.inventory().instances.begin()->first;
  const auto terminate = [&] { cloud.call("TerminateInstances", {{"InstanceId.1", id}}); };

  EXPECT_THAT(terminate, ThrowsMessage<std::exception>(HasSubstr("InvalidInstanceID.NotFound")));
  EXPECT_THAT(launch("small"), HasSubstr(id));
  EXPECT_THAT([&] { launch("large"); },
              ThrowsMessage<std::exception>(HasSubstr("IdempotentParameterMismatch")));
  loop.run_for(std::chrono::minutes(1));
  terminate();
  EXPECT_THAT(launch("small"), HasSubstr("<name>terminated</name>"));
  EXPECT_EQ(cloud.inventory().instances.size(), 1);
  loop.run_for(std::chrono::hours(2));
  EXPECT_THAT([&] { launch("small"); },
              ThrowsMessage<std::exception>(HasSubstr("IdempotentInstanceTerminated")));
}

}  // namespace
}  // namespace davit::testing
