#include <variant>

#include <davit/http/url.hpp>
#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

// What the fake does on demand, which a real OpenStack cannot be made to.
namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using FaultKind = FakeOpenStack::Fault::Kind;
using Service = FakeOpenStack::Service;

class FakeOpenStackTest : public ::testing::Test {
 protected:
  FakeOpenStackTest() {
    const auto login =
        send("POST", "/identity/v3/auth/tokens",
             R"({"auth":{"identity":{"password":{"user":{"password":"fake-password"}}}}})");
    token = login.value().headers.get("X-Subject-Token").value_or("");
  }

  Result<http::Response> send(std::string method, const std::string& path, std::string body = "") {
    http::Request request{.method = std::move(method),
                          .url = std::string(FakeOpenStack::default_url) + path,
                          .body = std::move(body)};
    request.headers.set("X-Auth-Token", token);
    return sim.run(fake.transport()->send(std::move(request)));
  }

  int status_of(std::string method, const std::string& path, std::string body = "") {
    return send(std::move(method), path, std::move(body)).value().status;
  }

  bool lists(const std::string& path, const std::string& id) {
    return send("GET", path).value().body.contains(id);
  }

  std::string first_id(const std::string& collection) const {
    return fake.items(collection).at(0).at("id").as_string().c_str();
  }

  Result<http::Response> post_port() {
    return send("POST", ports, fmt::format(R"({{"port":{{"network_id":"{}"}}}})", private_network));
  }

  Result<http::Response> post_server(std::string_view networks) {
    return send("POST", servers,
                fmt::format(R"({{"server":{{"name":"web","flavorRef":"2","imageRef":"{}",)"
                            R"("networks":{}}}}})",
                            first_id("images"), networks));
  }

  std::string on_new_port() {
    EXPECT_THAT(post_port(), IsOk());
    return fmt::format(R"([{{"port":"{}"}}])", first_id("ports"));
  }

  /// Each server, port and volume, as "servers ACTIVE" or "ports DOWN".
  [[nodiscard]] std::vector<std::string> states() const {
    std::vector<std::string> all;
    for (const auto& one : fake.resources()) {
      if (one.collection == "security-groups") continue;
      all.push_back(one.collection + " " + (one.deleting ? "deleting" : one.status));
    }
    return all;
  }

  Simulation sim;
  FakeOpenStack fake{sim.context()};
  std::string token;
  const std::string private_network = "50000000-0000-4000-8000-000000000001";
  const std::string servers = "/compute/v2.1/servers";
  const std::string ports = "/network/v2.0/ports";
};

TEST_F(FakeOpenStackTest, AServerKeepsTheTimesThatItStartedWith) {
  fake.options().boot_time = 10s;
  fake.options().server_delete_time = 3s;
  ASSERT_THAT(post_server(on_new_port()), IsOk());
  fake.options().boot_time = 1h;
  sim.run_for(4s);
  EXPECT_THAT(states(), ElementsAre("ports DOWN", "servers BUILD"));
  sim.run_for(1s);
  EXPECT_THAT(states(), ElementsAre("ports ACTIVE", "servers BUILD"));
  sim.run_for(1min);
  EXPECT_THAT(states(), ElementsAre("ports ACTIVE", "servers ACTIVE"));
  EXPECT_EQ(fake.items("servers").at(0).at("updated"), "2030-01-01T00:00:10Z");

  EXPECT_EQ(status_of("DELETE", servers + "/" + first_id("servers")), 204);
  EXPECT_THAT(states(), ElementsAre("ports ACTIVE", "servers deleting"));
  sim.run_for(3s);
  EXPECT_THAT(states(), ElementsAre("ports DOWN"));
}

TEST_F(FakeOpenStackTest, AServerDeletedWhileItBootsNeverGetsAPort) {
  fake.options().boot_time = 10s;
  fake.options().server_delete_time = 20s;
  ASSERT_THAT(post_server(R"("auto")"), IsOk());
  EXPECT_EQ(status_of("DELETE", servers + "/" + first_id("servers")), 204);
  sim.run_for(15s);
  EXPECT_THAT(states(), ElementsAre("servers deleting"));
}

TEST_F(FakeOpenStackTest, AFailedBootShowsItsFault) {
  fake.options().boot_fault = "No valid host was found.";
  ASSERT_THAT(post_server(on_new_port()), IsOk());
  EXPECT_THAT(states(), ElementsAre("ports DOWN", "servers ERROR"));
  EXPECT_TRUE(lists(servers + "/detail", "No valid host was found."));
}

TEST_F(FakeOpenStackTest, ACreateThatIsResentBeforeItsPortIsBoundMakesASecondServer) {
  fake.options().boot_time = 10s;
  fake.inject({.method = "POST", .path = "/servers", .kind = FaultKind::act_twice, .delay = 1s});
  const auto reply = post_server(on_new_port()).value();
  EXPECT_EQ(sim.elapsed(), 1s);
  EXPECT_EQ(reply.status, 202);
  EXPECT_FALSE(reply.body.contains(first_id("servers")));
  sim.run_for(10s);
  EXPECT_THAT(states(), ElementsAre("ports ACTIVE", "servers ACTIVE", "servers ERROR"));
}

TEST_F(FakeOpenStackTest, EachFaultHasItsReplyAndItsEffect) {
  struct Case {
    FaultKind kind;
    std::variant<int, Code> reply;
    std::size_t made_at_once;
    std::size_t made_in_the_end;
  };
  for (const auto& one : std::vector<Case>{{FaultKind::fail, 503, 0, 0},
                                           {FaultKind::fail_after_effect, 503, 1, 1},
                                           {FaultKind::throttle, 429, 0, 0},
                                           {FaultKind::unreachable, Code::unreachable, 0, 0},
                                           {FaultKind::lose_reply, Code::unavailable, 1, 1},
                                           {FaultKind::act_late, Code::unavailable, 0, 1},
                                           {FaultKind::act_twice, 201, 2, 2},
                                           {FaultKind::hang, Code::deadline_exceeded, 0, 0}}) {
    SCOPED_TRACE(static_cast<int>(one.kind));
    const auto before = fake.items("ports").size();
    fake.inject({.kind = one.kind, .delay = 30s});
    const auto reply = post_port();
    using Reply = decltype(one.reply);
    EXPECT_EQ(reply ? Reply(reply->status) : Reply(reply.error().code), one.reply);
    if (one.kind == FaultKind::throttle) {
      EXPECT_EQ(reply.value().headers.get("Retry-After"), "30");
    }
    EXPECT_THAT(fake.items("ports"), SizeIs(before + one.made_at_once));
    sim.run_for(30s);
    EXPECT_THAT(fake.items("ports"), SizeIs(before + one.made_in_the_end));
  }
}

TEST_F(FakeOpenStackTest, AFaultStrikesOnlyTheRequestsThatItNames) {
  fake.inject({.method = "GET", .path = "/ports", .status = 500, .skip = 1, .times = 2});
  EXPECT_EQ(post_port().value().status, 201);
  std::vector<int> seen;
  for (const auto& path : {ports, servers, ports, ports, ports}) {
    seen.push_back(status_of("GET", path));
  }
  EXPECT_THAT(seen, ElementsAre(200, 200, 500, 500, 200));
  fake.inject({.times = FakeOpenStack::Fault::always});
  EXPECT_EQ(status_of("GET", ports), 503);
  fake.clear_faults();
  EXPECT_EQ(status_of("GET", ports), 200);
}

TEST_F(FakeOpenStackTest, LagHidesWhatIsNewInOneServiceButNotFromTheTest) {
  fake.options().lag[Service::network] = {.list = 20s, .lookup = 5s};
  ASSERT_THAT(post_server(on_new_port()), IsOk());
  const auto port = first_id("ports");
  EXPECT_TRUE(lists(servers, first_id("servers")));
  EXPECT_EQ(status_of("GET", ports + "/" + port), 404);
  sim.run_for(5s);
  EXPECT_EQ(status_of("GET", ports + "/" + port), 200);
  EXPECT_FALSE(lists(ports, port));
  sim.run_for(15s);
  EXPECT_TRUE(lists(ports, port));
}

TEST_F(FakeOpenStackTest, AFalseNotFoundDeletesNothing) {
  const auto id = fake.add_server("web");
  const auto is_denied = [&] {
    return !lists(servers, id) && status_of("GET", servers + "/" + id) == 404 &&
           status_of("DELETE", servers + "/" + id) == 404;
  };
  fake.options().false_not_found = {Service::compute};
  EXPECT_TRUE(is_denied());
  EXPECT_TRUE(lists(ports, id));
  EXPECT_TRUE(lists("/compute/v2.1/flavors", "m1.small"));
  fake.options().false_not_found.clear();
  fake.hide(id, sim.clock().after(1min));
  EXPECT_TRUE(is_denied());
  sim.run_for(1min);
  EXPECT_TRUE(lists(servers, id));
}

TEST_F(FakeOpenStackTest, EachServiceRefusesOverQuotaInItsOwnWay) {
  fake.add_server("web");
  fake.options().quotas = {{"servers", 1}, {"ports", 1}, {"volumes", 0}, {"security-groups", 1}};
  EXPECT_EQ(post_server(R"("none")").value().status, 403);
  EXPECT_EQ(post_port().value().status, 409);
  EXPECT_EQ(status_of("POST", "/volume/v3/volumes", R"({"volume":{"size":1}})"), 413);
  EXPECT_EQ(status_of("POST", "/network/v2.0/security-groups", R"({"security_group":{}})"), 409);
  fake.remove_server(first_id("servers"));
  EXPECT_EQ(post_server(on_new_port()).value().status, 202);
}

TEST_F(FakeOpenStackTest, ACopyHasTheMarksOfItsOriginal) {
  const auto server = fake.add_server("web", {{"owner", "me"}}, {"mine"});
  const auto volume = fake.add_volume("data", {{"owner", "me"}});
  const auto twin = fake.copy("servers", server);
  fake.copy("volumes", volume, "restored");
  fake.rename("servers", twin, "twin");
  fake.set_status(twin, "SHUTOFF");
  fake.remove("servers", server);
  fake.remove("volumes", volume);

  const auto left = fake.resources();
  ASSERT_THAT(states(), ElementsAre("ports ACTIVE", "servers SHUTOFF", "volumes available"));
  EXPECT_EQ(left.at(0).server, twin);
  EXPECT_EQ(left.at(2).name, "twin");
  EXPECT_EQ(left.at(2).flavor, "m1.small");
  EXPECT_THAT(left.at(2).tags, ElementsAre("mine"));
  EXPECT_EQ(left.at(2).metadata.at("owner"), "me");
  EXPECT_EQ(left.at(3).name, "restored");
  EXPECT_EQ(left.at(3).metadata.at("owner"), "me");
  EXPECT_THROW(fake.copy("servers", server), std::out_of_range);
}

TEST_F(FakeOpenStackTest, VolumesAreFilteredByMetadata) {
  const auto mine = fake.add_volume("data", {{"owner", "me"}, {"more", "x"}});
  const auto other = fake.add_volume("data", {{"owner", "you"}});
  const auto path =
      "/volume/v3/volumes/detail?metadata=" + http::percent_encode(R"({"owner":"me"})");
  EXPECT_TRUE(lists(path, mine));
  EXPECT_FALSE(lists(path, other));
}

TEST_F(FakeOpenStackTest, AServerShowsItsFloatingIpWhileItHasIt) {
  const auto server = fake.add_server("web");
  const auto body = fmt::format(R"({{"floatingip":{{"floating_network_id":"{}","port_id":"{}"}}}})",
                                first_id("networks"), first_id("ports"));
  ASSERT_EQ(status_of("POST", "/network/v2.0/floatingips", body), 201);
  const auto address = fake.resources().at(0);
  EXPECT_EQ(address.server, server);
  EXPECT_TRUE(lists(servers + "/detail", address.name));
  fake.remove("floatingips", address.id);
  EXPECT_FALSE(lists(servers + "/detail", address.name));
}

TEST_F(FakeOpenStackTest, AMalformedBodyIsRefusedAndMakesNothing) {
  for (const std::string noun : {"compute/v2.1/server", "network/v2.0/port", "volume/v3/volume",
                                 "network/v2.0/floatingip", "network/v2.0/security-group-rule"}) {
    const auto key = noun.substr(noun.rfind('/') + 1);
    for (const auto& body : std::vector<std::string>{"", "[", "[]", "{\"" + key + "\":7}",
                                                     "{\"" + key + "\":{\"name\":[]}}"}) {
      EXPECT_EQ(status_of("POST", "/" + noun + "s", body) / 100, 4) << noun << body;
    }
  }
  EXPECT_THAT(states(), IsEmpty());
}

}  // namespace
}  // namespace davit::testing
