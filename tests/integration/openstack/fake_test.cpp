#include <bed/openstack.hpp>
#include <contract/contract.hpp>
#include <support/process.hpp>

// Holds the fake against the real thing: the real services, and the real command.
namespace davit::testing {

OpenStackUnderTest openstack_under_test() {
  const auto loop = std::make_shared<RealTimeLoop>();
  const OpenStackBed bed(*loop);
  const auto auth = std::get<openstack::PasswordAuth>(bed.config().value().auth);
  return {loop, http::make_transport(loop->context(), {}).value(), bed.seed()["auth_url"].text(),
          std::string(auth.password.reveal())};
}

namespace {

TEST(TheOpenStackCommand, CreatesListsAndDeletesAServerOnTheFake) {
  Process fake({.command = {DAVIT_FAKE_OPENSTACK}});
  ASSERT_TRUE(fake.wait_for_output("project_id"));
  TempDir home;
  const Environment environment{
      .variables = {{"HOME", home.path().string()},
                    {"OS_CLOUD", "fake"},
                    {"OS_CLIENT_CONFIG_FILE", home.write("clouds.yaml", fake.output()).string()}}};
  const auto server = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"/usr/bin/openstack", "server"});
    const auto result =
        run_to_end({.command = words, .environment = environment, .separate_errors = true});
    EXPECT_EQ(result.exit_code, 0) << result.errors;
    return result.output;
  };
  server({"create", "--flavor=m1.small", "--image=tiny", "--network=private", "--wait", "web"});
  EXPECT_EQ(server({"list", "-fvalue", "-cName", "-cStatus", "-cImage", "-cFlavor"}),
            "web ACTIVE tiny m1.small\n");
  server({"delete", "--wait", "web"});
  EXPECT_EQ(server({"list", "-fvalue"}), "");
}

}  // namespace
}  // namespace davit::testing
