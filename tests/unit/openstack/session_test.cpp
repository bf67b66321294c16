#include <support/files.hpp>

#include <davit/core/text.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

class OpenStackSession : public OnFakeOpenStack {
 protected:
  /// Asks the provider itself, so that nothing is batched or retried.
  std::vector<Result<Lookup>> find_at_once(int calls) {
    std::vector<Task<Lookup>> lookups;
    lookups.reserve(calls);
    for (int call = 0; call < calls; ++call) lookups.push_back(provider->find(server_id(id)));
    return run_together(std::move(lookups));
  }

  std::string version_sent_for_a_lookup() {
    record_requests();
    EXPECT_EQ(status_of(id).fields().machine_type, "m1.small");
    const auto last = std::ranges::find_if(sent.rbegin(), sent.rend(), [](const auto& request) {
      return request.url.contains("/servers/");
    });
    return std::string(last->headers.get("OpenStack-API-Version").value_or(""));
  }

  std::string id = fake.add_server("worker");
};

TEST_F(OpenStackSession, ConcurrentCallsShareOneLoginWhenTheTokenExpiresOrIsRevoked) {
  fake.options().request_latency = 50ms;
  record_requests();
  EXPECT_THAT(find_at_once(32), Each(IsPresent()));
  EXPECT_EQ(fake.requests(Route::login), 1);
  EXPECT_EQ(fake.requests(Route::discovery), 1);

  sim.run_for(2h);
  EXPECT_THAT(find_at_once(32), Each(IsPresent()));
  EXPECT_EQ(fake.requests(Route::login), 2);

  fake.revoke_tokens();
  EXPECT_THAT(find_at_once(32), Each(IsPresent()));
  EXPECT_EQ(fake.requests(Route::login), 3);
  for (const auto& request : sent) {
    EXPECT_EQ(request.headers.get("X-Auth-Token").value_or("").empty(),
              request.url.contains("/identity/"))
        << request;
  }
}

TEST_F(OpenStackSession, AWrongPasswordIsNotTriedByEveryCall) {
  fake.options().password = "changed";
  EXPECT_THAT(find_at_once(32), Each(FailsWith(Code::unauthenticated, "log in")));
  EXPECT_EQ(fake.requests(), 1);
}

TEST_F(OpenStackSession, ATokenOutlivesAKeystoneThatIsDown) {
  ASSERT_THAT(find(id), IsPresent());
  answer(Route::login, response_of(503));
  sim.run_for(58min);
  EXPECT_THAT(find(id), IsPresent());
  EXPECT_EQ(fake.requests(Route::login), 2);
  sim.run_for(3min);
  EXPECT_THAT(find(id), FailsWith(Code::unavailable, "log in"));
}

TEST_F(OpenStackSession, ACredentialFileSwappedBySymlinkIsReadAgainAtOnce) {
  TempDir mount;
  const auto publish = [&](const std::string& version, const std::string& text) {
    mount.write(version + "/cloud.conf", text);
    std::filesystem::create_directory_symlink(version, mount.path() / "..next");
    std::filesystem::rename(mount.path() / "..next", mount.path() / "..data");
  };
  publish("one", fake.cloud_conf(FakeOpenStack::default_url));
  const auto file = mount.path() / "cloud.conf";
  std::filesystem::create_symlink("..data/cloud.conf", file);
  const auto from_file = [&]() -> Result<openstack::Config> {
    DAVIT_TRY(auto loaded, openstack::load_config(file, {}));
    return loaded.config;
  };
  const auto mounted =
      value_of(openstack::make_provider(sim.context(), from_file, fake.transport_factory()));
  ASSERT_THAT(sim.run(mounted->find(server_id(id))), IsPresent());

  fake.options().password = "owl#7;fig$x";
  fake.revoke_tokens();
  publish("two", fake.cloud_conf(FakeOpenStack::default_url));
  EXPECT_THAT(sim.run(mounted->find(server_id(id))), IsPresent());

  publish("three", "[Glob");
  sim.run_for(2h);
  EXPECT_THAT(sim.run(mounted->find(server_id(id))), IsPresent());
  EXPECT_THAT(sim.logs(), HasSubstr("keeping the last good"));
}

TEST_F(OpenStackSession, EverySpellingOfTheAuthUrlWorks) {
  for (const auto* ending : {"", "/", "/v3", "/v3/", "/v3//", "/v2.0", "/v3/auth/tokens"}) {
    config.auth_url = fmt::format("http://openstack.invalid/identity{}", ending);
    sim.run_for(6s);
    fake.reset_request_counts();
    EXPECT_THAT(find(id), IsPresent()) << ending;
    EXPECT_EQ(fake.requests(Route::login), 1) << ending;
  }
}

TEST_F(OpenStackSession, AnApplicationCredentialIsSentWithoutAScope) {
  config.auth = openstack::ApplicationCredentialAuth{.id = "a", .secret = Secret("fake-password")};
  sim.run_for(6s);
  record_requests();
  EXPECT_THAT(find(id), IsPresent());
  EXPECT_THAT(sent.at(0).body, Not(HasSubstr("scope")));
}

TEST_F(OpenStackSession, ARegionThatTheCatalogLacksIsNamedBesideThoseItHas) {
  config.region = "RegionTwo";
  sim.run_for(6s);
  EXPECT_THAT(find(id),
              FailsWith(Code::failed_precondition, "'RegionTwo'; its regions are: RegionOne"));
}

TEST_F(OpenStackSession, RetryAfterPausesEveryCallToThatServiceAndNoOther) {
  auto* owned = dynamic_cast<OwnedResources*>(provider.get());
  auto throttled = response_of(429);
  throttled.headers.set("Retry-After", "30");
  answer(Route::get_server, throttled);
  const auto refused = sim.run(provider->find(server_id(id)));
  ASSERT_THAT(refused, FailsWith(Code::throttled));
  EXPECT_EQ(refused.error().retry_after, 30s);

  std::vector<Duration> compute_requests_at;
  fake.override_replies([&](Route /*route*/, const http::Request& request) {
    if (request.url.contains("/compute/")) compute_requests_at.push_back(sim.elapsed());
    return Intercepted();
  });
  EXPECT_THAT(sim.run(provider->list({})), FailsWith(Code::throttled));
  EXPECT_THAT(sim.run(provider->destroy(server_id(id))), FailsWith(Code::throttled));
  EXPECT_THAT(sim.run(owned->list_owned({})), IsOk());
  EXPECT_EQ(sim.elapsed(), 0s);
  EXPECT_THAT(find(id), IsPresent());
  EXPECT_THAT(compute_requests_at, ::testing::ElementsAre(30s));
}

TEST_F(OpenStackSession, ACloudThatNeverAnswersEndsInTheDeadline) {
  fake.options().route_latency[Route::get_server] = 24h;
  EXPECT_THAT(find(id),
              FailsWith(Code::deadline_exceeded, "1m0s: waiting for the compute service"));
  EXPECT_LT(sim.elapsed(), 61s);
  EXPECT_THAT(sim.run(cloud.diagnose()), FailsWith(Code::deadline_exceeded, "the compute service"));
}

TEST_F(OpenStackSession, ASilentKeystoneIsNamedAfterOneDeadline) {
  fake.options().route_latency[Route::login] = 24h;
  EXPECT_THAT(sim.run(cloud.scope()),
              FailsWith(Code::deadline_exceeded, "1m0s: waiting for the identity service at http"));
  EXPECT_EQ(sim.elapsed(), 1min);
}

TEST_F(OpenStackSession, AnHourOfRetryAfterPausesOneServiceForTwoMinutesAndIsReported) {
  auto busy = response_of(503);
  busy.headers.set("Retry-After", "3600");
  answer(Route::ports, busy);
  EXPECT_THAT(find(id), FailsWith(Code::unavailable, "/ports answered 503"));
  fake.override_replies({});

  EXPECT_THAT(find(id), FailsWith(Code::throttled, "the network service asked for a pause"));
  EXPECT_THAT(find("gone"), IsAbsent());
  EXPECT_THAT(sim.run(cloud.stop(server_id(id))), IsOk());
  EXPECT_LT(sim.elapsed(), 1s);
  EXPECT_THAT(sim.logs(), HasSubstr("pausing the requests to the network service"));
  sim.run_for(2min);
  EXPECT_THAT(find(id), IsPresent());
}

TEST_F(OpenStackSession, DiagnoseNamesANetworkingKeyThatLeavesNodesWithNoInternalIp) {
  const auto problems_with = [&](openstack::Networking networking) {
    config.networking = std::move(networking);
    sim.run_for(6s);
    std::string problems;
    for (const auto& one : value_of(sim.run(cloud.diagnose()))) {
      if (one.problem) problems += fmt::format("{}: {}\n", one.subject, one.detail);
    }
    return problems;
  };
  EXPECT_EQ(problems_with({.public_networks = {"public"}, .internal_networks = {"private"}}), "");
  EXPECT_THAT(problems_with({.internal_networks = {"privat"}}),
              HasSubstr("internal-network-name: no network is named 'privat'"));
  EXPECT_THAT(problems_with({.internal_networks = {"public"}}),
              HasSubstr("internal-network-name: names no network of any server"));
  EXPECT_THAT(problems_with({.public_networks = {"private"}}),
              HasSubstr("public-network-name: names the only network of 1 of 1"));
}

TEST_F(OpenStackSession, UsesTheNewestMicroversionThatBothSidesKnow) {
  fake.options().microversion = 104;
  EXPECT_EQ(version_sent_for_a_lookup(), "compute 2.93");

  // After a roll-back, and to a Nova that shows only a flavor's id.
  fake.options().microversion = 38;
  EXPECT_EQ(version_sent_for_a_lookup(), "compute 2.38");
  EXPECT_EQ(version_sent_for_a_lookup(), "compute 2.38");
  EXPECT_EQ(fake.requests(Route::discovery), 2);
  EXPECT_EQ(fake.requests(Route::flavors), 1);
}

TEST_F(OpenStackSession, SendsNoMicroversionWhereDiscoveryIsForbidden) {
  answer(Route::discovery, response_of(403));
  ASSERT_THAT(find(id), IsPresent());
  EXPECT_EQ(version_sent_for_a_lookup(), "");
}

TEST_F(OpenStackSession, SecretsThatACloudEchoesReachNoErrorLogOrMetric) {
  fake.options().password = R"(MARKED"pass\word)";
  config = fake.config();
  const InstanceSpec spec{.name = "a",
                          .image = "tiny",
                          .machine_type = "m1.small",
                          .user_data = Secret("MARKED user data")};
  std::string seen;
  for (const auto* path : {"/auth/tokens", "/servers/detail", "/ports", "/v2.1/servers"}) {
    for (const int status : {400, 401, 500}) {
      fake.override_replies([=](Route /*route*/, const http::Request& request) -> Intercepted {
        if (!request.url.substr(0, request.url.find('?')).ends_with(path)) return std::nullopt;
        json::Object body;
        body["error"].emplace_object()["message"] =
            fmt::format("{} {}", request.headers.get("X-Auth-Token").value_or(""), request.body);
        return response_of(status, json::write(body));
      });
      sim.run_for(3min);
      const auto created = sim.run(provider->create(spec, {"cluster", "machine"}));
      ASSERT_THAT(created, Not(IsOk())) << path;
      seen += created.error().message + ::testing::PrintToString(sim.run(cloud.diagnose()));
    }
  }
  seen += sim.logs() + sim.metrics();
  EXPECT_THAT(seen, HasSubstr("[redacted]"));
  EXPECT_THAT(seen, Not(HasSubstr("MARKED")));
  EXPECT_THAT(seen, Not(HasSubstr("fake-token")));
  EXPECT_THAT(seen, Not(HasSubstr(text::base64_encode("MARKED"))));
}

TEST_F(OpenStackSession, ADryRunLogsInAndSendsNoChange) {
  auto context = sim.context();
  context.dry_run = true;
  const auto dry = value_of(
      openstack::make_provider(context, [this] { return config; }, fake.transport_factory()));
  record_requests();
  const InstanceSpec spec{.name = "a", .image = "tiny", .machine_type = "m1.small"};
  const auto refused = FailsWith(Code::failed_precondition, "dry run");
  EXPECT_THAT(sim.run(dry->create(spec, {"cluster", "machine"})), refused);
  EXPECT_THAT(sim.run(dry->destroy(server_id(id))), refused);
  EXPECT_THAT(sim.run(dry->find(server_id(id))), IsPresent());
  for (const auto& request : sent) {
    EXPECT_TRUE(request.method == "GET" || request.url.ends_with("/auth/tokens")) << request;
  }
}

TEST_F(OpenStackSession, DiagnoseNamesAMissingPermissionAndChangesNothing) {
  record_requests();
  EXPECT_THAT(sim.run(cloud.diagnose()), IsOkAnd(Each(Field(&Finding::problem, false))));
  for (const auto& request : sent) {
    EXPECT_TRUE(request.method == "GET" || request.url.ends_with("/auth/tokens")) << request;
  }
  answer(Route::ports, response_of(403, R"({"NeutronError":{"message":"No ports for you."}})"));
  EXPECT_THAT(sim.run(cloud.diagnose()),
              IsOkAnd(Contains(::testing::FieldsAre("list ports", HasSubstr("No ports"), true))));
}

}  // namespace
}  // namespace davit::testing
