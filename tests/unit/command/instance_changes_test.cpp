#include "instance_changes.hpp"

#include <array>
#include <cstdlib>
#include <sstream>

#include <davit/command/run.hpp>
#include <davit/fake/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

class InstanceChanges : public ::testing::Test {
 protected:
  Simulation sim;
  std::shared_ptr<fake::FakeProvider> provider =
      std::make_shared<fake::FakeProvider>(sim.context());
  std::ostringstream progress;
  command::InstanceChanges changes{Cloud(sim.context(), provider), sim.context().clock, progress,
                                   true};
};

TEST_F(InstanceChanges, LeaveARenamedInstanceAloneUnderItsOldName) {
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  const auto id = sim.run(changes.create(spec, std::nullopt)).value().identifier().id;
  provider->edit_instance(id, [](InstanceStatus::Fields& fields) { fields.name = "db"; });

  EXPECT_THAT(sim.run(changes.remove("web", false)),
              FailsWith(Code::failed_precondition, "now named 'db'"));
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)),
              FailsWith(Code::failed_precondition, "now named 'db'"));
  EXPECT_EQ(provider->instances().size(), 1U);

  EXPECT_THAT(sim.run(changes.remove("db", false)), IsOk());
  EXPECT_TRUE(provider->instances().empty() && provider->resources().empty());
}

TEST_F(InstanceChanges, ResumeOnlyWithTheSameSpec) {
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  const auto id = sim.run(changes.create(spec, std::nullopt)).value().identifier().id;
  const auto create_with = [&](void (*edit)(InstanceSpec&)) {
    auto other = spec;
    edit(other);
    return sim.run(changes.create(other, std::nullopt));
  };
  const std::vector<std::pair<std::string, void (*)(InstanceSpec&)>> edits{
      {"--image", [](InstanceSpec& other) { other.image = "new"; }},
      {"--flavor", [](InstanceSpec& other) { other.machine_type = "big"; }},
      {"--zone", [](InstanceSpec& other) { other.zone = "zone-b"; }},
      {"--network", [](InstanceSpec& other) { other.interfaces = {{.network = "n"}}; }},
      {"--security-group", [](InstanceSpec& other) { other.security_groups = {"g"}; }},
      {"--user-data", [](InstanceSpec& other) { other.user_data = Secret("u"); }},
      {"--volume", [](InstanceSpec& other) { other.extra_volumes = {{"v", 1}}; }},
      {"--metadata", [](InstanceSpec& other) { other.metadata["k"] = ""; }}};
  for (const auto& [flag, edit] : edits) {
    EXPECT_THAT(create_with(edit), FailsWith(Code::already_exists, "differs in " + flag + ";"));
  }
  EXPECT_THAT(create_with([](InstanceSpec& same) { same.zone = "zone-a"; }), IsOk());

  // As an instance that 0.1 made.
  provider->edit_instance(id, [](InstanceStatus::Fields& fields) { fields.metadata.clear(); });
  EXPECT_THAT(create_with(edits[1].second), FailsWith(Code::already_exists, "--flavor"));
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)), IsOk());
  EXPECT_THAT(progress.str(), ::testing::HasSubstr("Only its flavor and zone could be compared"));
  EXPECT_EQ(provider->count(fake::Operation::create), 1);
}

TEST_F(InstanceChanges, TakeAnotherPoolOnlyUntilAnAddressIsAllocated) {
  const auto create = [&](const std::string& pool) {
    return sim.run(changes.create({.name = "web", .image = "os", .machine_type = "small"},
                                  FloatingIpSpec{.pool = pool}));
  };
  provider->inject({.operation = fake::Operation::attach_floating_ip,
                    .error = {.code = Code::invalid_argument, .message = "no such pool"}});
  EXPECT_THAT(create("pubilc"), FailsWith(Code::invalid_argument, "no such pool"));
  EXPECT_THAT(create("public"), IsOk());
  EXPECT_THAT(create("other"), FailsWith(Code::already_exists, "differs in --floating-ip;"));
}

TEST_F(InstanceChanges, WaitOutACreateFromWhenItFailed) {
  using namespace std::chrono_literals;
  provider->behaviour().latency = 50s;
  provider->behaviour().lag = 115s;
  provider->inject(
      {.operation = fake::Operation::create, .kind = fake::Fault::Kind::fail_after_effect});
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)), IsOk());
  EXPECT_EQ(provider->count(fake::Operation::create), 1);
}

TEST_F(InstanceChanges, FailAtOnceIfTheCloudSaysWhyTheNewInstanceEnded) {
  provider->behaviour().boot_time = std::chrono::hours(1);
  provider->behaviour().false_absence = true;
  provider->behaviour().absence_reason = "VolumeLimitExceeded";
  const InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  EXPECT_THAT(sim.run(changes.create(spec, std::nullopt)),
              FailsWith(Code::failed_precondition, "VolumeLimitExceeded"));
}

TEST(EmbeddedCommand, PrefersTheUsersProviderToABuiltInOneOfItsName) {
  auto own = fake::provider_entry();
  own.name = "openstack";
  const std::array words{"davit", "instance", "list", "--cloud-provider=openstack"};
  EXPECT_EXIT(std::_Exit(command::run(words.size(), words.data(), {own})),
              ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace davit::testing
