#include <csignal>

#include <bed/openstack.hpp>
#include <contract/contract.hpp>
#include <support/davit_program.hpp>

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

TEST(TheOpenStackCommand, CreatesListsShowsAndDeletesAServerOnTheFake) {
  Process fake(davit_command({"fake-openstack"}));
  ASSERT_TRUE(fake.wait_for_output("project_id"));
  const auto clouds = fake.output();
  const auto start = clouds.find("http://127.0.0.1:");
  const auto url = clouds.substr(start, clouds.find('\n') - start);
  TempDir home;
  const Environment environment{
      .variables = {{"HOME", home.path().string()},
                    {"OS_CLOUD", "fake"},
                    {"OS_CLIENT_CONFIG_FILE", home.write("clouds.yaml", clouds).string()}}};
  const auto server = [&](std::vector<std::string> words, int status = 0) {
    words.insert(words.begin(), {"/usr/bin/openstack", "server"});
    const auto result =
        run_to_end({.command = words, .environment = environment, .separate_errors = true});
    EXPECT_EQ(result.exit_code, status) << result.errors;
    return result.output;
  };
  server({"create", "--flavor=m1.small", "--image=tiny", "--network=private", "--wait", "web"});
  EXPECT_EQ(server({"list", "-fvalue", "-cName", "-cStatus", "-cImage", "-cFlavor"}),
            "web ACTIVE tiny m1.small\n");

  RealTimeLoop loop;
  const auto transport = http::make_transport(loop.context(), {}).value();
  const http::Request fault{
      .method = "POST", .url = url + "/fake/faults", .body = R"({"method": "DELETE"})"};
  ASSERT_EQ(loop.run(transport->send(fault)).value().status, 204);
  server({"delete", "web"}, 1);
  EXPECT_EQ(server({"show", "-fvalue", "-cname", "-cstatus", "web"}), "web\nACTIVE\n");

  server({"delete", "--wait", "web"});
  EXPECT_EQ(server({"list", "-fvalue"}), "");
  fake.signal(SIGTERM);
  EXPECT_EQ(fake.wait(), 0);
}

}  // namespace
}  // namespace davit::testing
