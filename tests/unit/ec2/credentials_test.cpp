#include <davit/http/server.hpp>

#include "config/settings.hpp"
#include "scripted_aws.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

using Ec2Credentials = ScriptedAws;

Task<void> ask_scope(std::shared_ptr<Provider> provider) {
  DAVIT_CO_CHECK(co_await provider->scope());
  co_return ok();
}

TEST_F(Ec2Credentials, ConcurrentCallsShareOneFetchAndOneQuestionToSts) {
  std::vector<Task<void>> calls(32);
  for (auto& call : calls) call = ask_scope(provider);
  EXPECT_THAT(sim.run(run_all(std::move(calls))), IsOk());
  EXPECT_EQ(credentials->fetches, 1);
  sim.run_for(1min);
  EXPECT_THAT(sim.run(provider->scope()), IsOkAnd(account));
  ASSERT_THAT(wire.requests(), SizeIs(1));
  EXPECT_THAT(std::string(wire.requests()[0].headers.get("Authorization").value_or("")),
              HasSubstr("Credential=KEY111/20300101/us-east-1/sts/aws4_request, "
                        "SignedHeaders=content-type;host;x-amz-date;x-amz-security-token,"));
}

TEST_F(Ec2Credentials, AreRenewedBeforeTheyExpireAndNeverUsedAfter) {
  credentials->current->expires = sim.clock().wall_now() + 1h;
  ASSERT_THAT(find_vm(), IsOk());
  credentials->current = fail(Code::unreachable, "no answer");
  sim.run_for(54min);
  EXPECT_THAT(find_vm(), IsOk());
  EXPECT_EQ(credentials->fetches, 1);
  sim.run_for(2min);
  EXPECT_THAT(find_vm(), IsOk());
  EXPECT_THAT(sim.logs(), HasSubstr("cannot log in to AWS"));
  sim.run_for(5min);
  EXPECT_THAT(find_vm(), FailsWith(Code::unreachable, "no answer"));
  EXPECT_THAT(sent["DescribeInstances"], SizeIs(3));
}

TEST_F(Ec2Credentials, ARevokedKeyIsReplacedWithinTheCall) {
  ASSERT_THAT(find_vm(), IsOk());
  credentials->current->access_key_id = "KEY111B";
  script["DescribeInstances"] = {refusal(401, "AuthFailure"), instances(instance(vm, "running"))};
  EXPECT_THAT(find_vm(), IsOkAnd(VariantWith<InstanceStatus>(::testing::_)));
}

TEST_F(Ec2Credentials, AnotherAccountsKeyMakesInstancesNotMineUntilItIsSwappedBack) {
  const auto find_as = [&](const std::string& key) {
    credentials->current->access_key_id = key;
    sim.run_for(10s);
    return sim.run(cloud.find({.id = vm, .scope = account}));
  };
  EXPECT_THAT(find_as("KEY111"), IsOkAnd(Lookup(Absent{account})));
  EXPECT_THAT(find_as("KEY222"), IsOkAnd(VariantWith<NotMine>(::testing::_)));
  EXPECT_THAT(find_as("KEY111"), IsOkAnd(Lookup(Absent{account})));
}

TEST_F(Ec2Credentials, StsRefusalsAreUnderstood) {
  wire.on("POST", "/sts")
      .reply(403, "<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>")
      .reply(400, "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>")
      .reply(200, "<GetCallerIdentityResponse/>");
  EXPECT_THAT(sim.run(provider->scope()), FailsWith(Code::unauthenticated, "InvalidClientTokenId"));
  sim.run_for(1min);
  EXPECT_THAT(sim.run(provider->scope()), FailsWith(Code::throttled));
  sim.run_for(1min);
  EXPECT_THAT(sim.run(provider->scope()), FailsWith(Code::bad_reply, "no account"));
}

TEST_F(Ec2Credentials, ABadKeyCostsAFewLoginsHoweverManyAsk) {
  const auto& sts =
      wire.on("POST", "/sts")
          .reply(403,
                 "<ErrorResponse><Error><Code>InvalidClientTokenId</Code></Error></ErrorResponse>");
  for (int machine = 0; machine < 500; ++machine) {
    EXPECT_THAT(sim.run(cloud.scope()), FailsWith(Code::unauthenticated, "InvalidClientTokenId"));
    sim.run_for(100ms);
  }
  EXPECT_THAT(sts.calls(), AllOf(::testing::Gt(1), ::testing::Lt(10)));
  EXPECT_THAT(sent, IsEmpty());
}

TEST_F(Ec2Credentials, AKeyThatOnlyEc2RefusesCostsNoLoginForEachCall) {
  script["DescribeInstances"] = {refusal(401, "AuthFailure")};
  for (int machine = 0; machine < 500; ++machine) {
    EXPECT_THAT(find_vm(), FailsWith(Code::unauthenticated));
  }
  EXPECT_EQ(credentials->fetches, 2);
}

TEST_F(Ec2Credentials, APauseThatStsAsksForHoldsUpNoCallOfEc2) {
  ASSERT_THAT(find_vm(), IsOk());
  credentials->current->access_key_id = "KEY111B";
  const auto& sts = wire.on("POST", "/sts").reply(503).header("Retry-After", "3600");
  for (int round = 1; round <= 2; ++round) {
    sim.run_for(3min);
    EXPECT_THAT(sim.run(cloud.find({.id = vm})), IsOk());
    EXPECT_EQ(sts.calls(), round);
  }
}

/// A metadata service on loopback, which every test here names as the endpoint.
class Ec2Metadata : public ::testing::Test {
 protected:
  Ec2Metadata()
      : server(http::Server::listen(
                   loop.context(), {},
                   [this](http::Request request) { return serve(std::move(request)); })
                   .value()),
        serving(loop.start(server->run())) {
    environment.variables = {{"AWS_REGION", "us-east-1"},
                             {"AWS_ENDPOINT_URL", server->url()},
                             {"AWS_EC2_METADATA_SERVICE_ENDPOINT", server->url() + "/"}};
  }

  Task<http::Response> serve(http::Request request) {
    const auto line = request.method + " " + request.url.substr(server->url().size());
    requests.push_back(line);
    const auto proof = request.method == "PUT"
                           ? request.headers.get("X-aws-ec2-metadata-token-ttl-seconds").has_value()
                           : request.headers.get("X-aws-ec2-metadata-token") == "session" ||
                                 request.headers.get("Authorization") == "session";
    if (!proof) co_return http::Response{.status = 401};
    if (!pages.contains(line)) co_return http::Response{.status = 404};
    co_return http::Response{.body = pages[line]};
  }

  Result<ec2::Credentials> fetch(std::string_view cloud_config) {
    DAVIT_TRY(const auto settings,
              ec2::load_settings(loop.context(), files.write("conf", cloud_config), environment));
    return loop.run(settings.credentials->fetch());
  }

  static constexpr std::string_view asks = "[Global]\nUseInstanceMetadata = true\n";
  const std::string roles = "GET /latest/meta-data/iam/security-credentials/";
  Form pages{{"PUT /latest/api/token", "session"},
             {roles, "nodes\n"},
             {roles + "nodes", R"({"Code": "Success", "AccessKeyId": "ID", "SecretAccessKey": "owl",
                                   "Token": "fig", "Expiration": "2030-01-01T06:00:00Z"})"}};
  std::vector<std::string> requests;
  Environment environment;
  TempDir files;
  RealTimeLoop loop;
  std::unique_ptr<http::Server> server;
  EventLoop::Background serving;
};

TEST_F(Ec2Metadata, GivesTheRolesCredentials) {
  EXPECT_THAT(fetch(asks),
              IsOkAnd(ec2::Credentials{"ID", Secret("owl"), Secret("fig"),
                                       parse_timestamp("2030-01-01T06:00:00Z"), true}));
}

TEST_F(Ec2Metadata, AContainersAgentIsAskedWithItsTokenAndPastAnyProxy) {
  pages["GET /v1/credentials"] = pages[roles + "nodes"];
  environment.variables.insert(
      {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", server->url() + "/v1/credentials"},
       {"AWS_CONTAINER_AUTHORIZATION_TOKEN", "session"},
       {"HTTP_PROXY", "http://127.0.0.1:1"}});
  EXPECT_EQ(fetch("").value().session_token, Secret("fig"));
  environment.variables["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = "wrong";
  EXPECT_THAT(fetch(""), FailsWith(Code::unauthenticated, "HTTP 401"));
}

TEST_F(Ec2Metadata, IsAskedOnlyWhenTheConfigurationSaysSo) {
  EXPECT_THAT(fetch("[Global]\n"), FailsWith(Code::invalid_argument, "no AWS credentials"));
  environment.variables["AWS_EC2_METADATA_DISABLED"] = "true";
  EXPECT_THAT(fetch(asks), FailsWith(Code::invalid_argument, "AWS_EC2_METADATA_DISABLED"));
  EXPECT_THAT(requests, IsEmpty());
}

TEST_F(Ec2Metadata, NeverFallsBackToVersionOne) {
  pages.erase("PUT /latest/api/token");
  EXPECT_THAT(fetch(asks), FailsWith(Code::unauthenticated, "HTTP 404"));
  EXPECT_THAT(requests, ElementsAre("PUT /latest/api/token"));
}

TEST_F(Ec2Metadata, ExplainsAMissingRoleAndABadReply) {
  pages[roles + "nodes"] = R"({"Code": "Success", "SecretAccessKey": "owl"})";
  EXPECT_THAT(fetch(asks).error().message, AllOf(HasSubstr("no usable"), Not(HasSubstr("owl"))));
  pages.erase(roles);
  EXPECT_THAT(fetch(asks), FailsWith(Code::unauthenticated, "needs a role"));
}

}  // namespace
}  // namespace davit::testing
