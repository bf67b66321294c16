#include <davit/cloud/blocking_cloud.hpp>
#include <davit/cloud/instance_actions.hpp>
#include <davit/testing/mock_provider.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class InstanceActions : public ::testing::Test {
 protected:
  [[nodiscard]] std::string native_state() const {
    return provider->instances().at(0).fields().native_state;
  }

  Simulation sim;
  std::shared_ptr<fake::FakeProvider> provider =
      std::make_shared<fake::FakeProvider>(sim.context());
  Cloud cloud{sim.context(), provider};
  InstanceIdentifier id = provider->add_instance("web").identifier();
};

TEST_F(InstanceActions, ARebootWhoseReplyIsLostIsNotRepeated) {
  provider->inject(
      {.operation = fake::Operation::reboot, .kind = fake::Fault::Kind::fail_after_effect});
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)), FailsWith(Code::unavailable, id.id));
  EXPECT_EQ(provider->count(fake::Operation::reboot), 1);
  EXPECT_EQ(native_state(), "rebooting");
  sim.run_for(1s);
  EXPECT_EQ(native_state(), "running");
}

TEST_F(InstanceActions, StartRevivesASuspendedInstanceAndARebootDoesNot) {
  provider->edit_instance(id.id, [](InstanceStatus::Fields& fields) {
    fields.state = InstanceState::other;
    fields.native_state = "suspended";
  });
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)),
              FailsWith(Code::failed_precondition, "suspended"));
  EXPECT_THAT(sim.run(cloud.start(id)), IsOk());
  sim.run_for(1s);
  EXPECT_EQ(native_state(), "running");
}

TEST_F(InstanceActions, ConsoleTextCannotDriveATerminal) {
  provider->behaviour().console_output =
      "[\x1b[0;32m OK \x1b[0m]\tup\r\n\x1b]0;title\a\x1b[2J\xc2\x9b"
      "1A\xff\x1b[\nend\x1b[1";
  EXPECT_THAT(sim.run(read_console(cloud, id)),
              IsOkAnd("[ OK ]\tup\n\\u001b]0;title\\u0007\\u009b1A\uFFFD\nend"));
}

TEST_F(InstanceActions, NeitherReachesIntoAnotherScope) {
  id.scope = Scope{"region-1", "another"};
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)), FailsWith(Code::not_mine));
  EXPECT_THAT(sim.run(read_console(cloud, id)), FailsWith(Code::not_mine));
  EXPECT_THAT(provider->calls(), ::testing::IsEmpty());
}

TEST_F(InstanceActions, ABlockingCloudCallsThem) {
  const auto blocking = BlockingCloud::on(sim, cloud);
  EXPECT_THAT(blocking.call(reboot_instance, id, RebootKind::hard), IsOk());
  EXPECT_EQ(native_state(), "rebooting");
  EXPECT_THAT(blocking.call(read_console, id), IsOkAnd("login: "));
}

TEST_F(InstanceActions, OnlyAMockThatHasThemOffersThem) {
  const auto mock = std::make_shared<::testing::StrictMock<MockActionsProvider>>();
  EXPECT_CALL(*mock, reboot(::testing::_, RebootKind::soft)).WillOnce(CoReturn(ok()));
  EXPECT_THAT(sim.run(reboot_instance(Cloud(sim.context(), mock), {.id = "a"})), IsOk());
  const Cloud plain(sim.context(), std::make_shared<MockProvider>());
  EXPECT_THAT(sim.run(read_console(plain, {.id = "a"})), FailsWith(Code::unsupported));
}

TEST_F(InstanceActions, AMockAcceptsEveryFieldOfASpec) {
  const Cloud mocked(sim.context(), std::make_shared<MockProvider>());
  EXPECT_THAT(sim.run(mocked.check_spec({.name = "web",
                                         .image = "linux",
                                         .machine_type = "small",
                                         .zone = "a",
                                         .interfaces = {{.network = "lan"}},
                                         .security_groups = {"web"},
                                         .key_pair = "mine",
                                         .placement_group = "spread",
                                         .user_data = Secret("a"),
                                         .boot_volume = VolumeSpec{.size_gib = 1},
                                         .extra_volumes = {{.name = "data", .size_gib = 1}},
                                         .metadata = {{"a", "b"}},
                                         .options = {{"a", "b"}}})),
              IsOk());
}

}  // namespace
}  // namespace davit::testing
