#include "config/settings.hpp"
#include "credentials/plan.hpp"
#include "scripted_aws.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

/// Every source of credentials answers from the script, so that no request leaves the process.
class Ec2Sources : public ScriptedAws {
 protected:
  Ec2Sources() {
    environment.variables = {{"HOME", home.path().string()},
                             {"AWS_REGION", "us-east-1"},
                             {"AWS_ENDPOINT_URL_EC2", config.ec2.url},
                             {"AWS_ENDPOINT_URL_STS", config.sts.url},
                             {"AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:1"}};
    wire.on("POST", "/sts").call([this](const http::Request& request) { return sts(request); });
    wire.on("PUT", "/latest/api/token").reply(200, "session");
    wire.on("GET", "/latest/meta-data/iam/security-credentials/").reply(200, "nodes");
    for (const auto* path : {"/latest/meta-data/iam/security-credentials/nodes", "/agent"}) {
      wire.on("GET", path).reply(200, R"({"AccessKeyId": "KEY777", "SecretAccessKey": "owl",
                                          "Token": "fig", "Expiration": "2030-01-01T01:00:00Z"})");
    }
  }

  /// A role of account <n> has the key "KEY<n>". `assumed` gets "<signer's account>><n>".
  http::Response sts(const http::Request& request) {
    const auto query = http::Url::parse(request.url + "?" + request.body).value().query;
    Form form(query.begin(), query.end());
    const auto header = request.headers.get("Authorization").value_or("");
    const auto signer = header.empty() ? "" : header.substr(header.find("KEY") + 3, 3);
    const auto action = form["Action"];
    sent[action].push_back(form);
    auto content = fmt::format("<Account>{}</Account>", signer);
    if (action != "GetCallerIdentity") {
      const auto target = text::split(form["RoleArn"], ':').at(4);
      assumed.push_back(fmt::format("{}>{}", signer, target));
      content = fmt::format(
          "<Credentials><AccessKeyId>KEY{}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
          "<SessionToken>t</SessionToken><Expiration>{}</Expiration></Credentials>",
          target, format_timestamp(sim.clock().wall_now() + 1h));
    }
    return success(action, fmt::format("<{0}Result>{1}</{0}Result>", action, content));
  }

  Result<std::string> account_in_use() {
    DAVIT_TRY(const auto scope, sim.run(provider->scope()));
    return scope.project;
  }

  Result<std::string> log_in(std::string_view profiles, std::string_view cloud_config = "") {
    assumed.clear();
    home.write(".aws/config", profiles);
    DAVIT_TRY(const auto settings,
              ec2::load_settings(sim.context(), home.write("conf", cloud_config), environment,
                                 wire.factory()));
    DAVIT_TRY(provider, ec2::make_provider(sim.context(), settings.config, settings.credentials,
                                           wire.factory()));
    return account_in_use();
  }

  static std::string role(int account) {
    return fmt::format("role_arn = arn:aws:iam::{}:role/r\n", account);
  }

  const std::string keys = "aws_access_key_id = KEY111\naws_secret_access_key = owl\n";
  const std::string instance_role = "[Global]\nUseInstanceMetadata = true\n";
  std::vector<std::string> assumed;
  TempDir home;
  Environment environment;
};

TEST_F(Ec2Sources, AWebIdentityBeatsTheProfileAndItsTokenIsReadAgain) {
  environment.variables.insert({{"AWS_ROLE_ARN", "arn:aws:iam::222:role/manager"},
                                {"AWS_ROLE_SESSION_NAME", "me"},
                                {"AWS_WEB_IDENTITY_TOKEN_FILE", home.path() / "token"}});
  EXPECT_THAT(log_in("[default]\n" + keys), FailsWith(Code::unauthenticated, "/token"));
  home.write("token", "first\n");
  EXPECT_THAT(log_in("[default]\n" + keys), IsOkAnd("222"));
  home.write("token", "second");
  sim.run_for(56min);
  EXPECT_THAT(account_in_use(), IsOkAnd("222"));
  EXPECT_THAT(assumed, ElementsAre(">222", ">222"));
  EXPECT_THAT(sent["AssumeRoleWithWebIdentity"],
              ElementsAre(Sends({{"WebIdentityToken", "first"}, {"RoleSessionName", "me"}}),
                          Sends({{"WebIdentityToken", "second"}})));

  wire.on("POST", "/sts")
      .reply(400,
             "<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>second</Message>"
             "</Error></ErrorResponse>");
  EXPECT_THAT(log_in(""), FailsWith(Code::unauthenticated, "InvalidIdentityToken: [redacted]"));
}

TEST_F(Ec2Sources, EachRoleOfAChainIsAssumedWithTheOneBefore) {
  EXPECT_THAT(log_in("[default]\nsource_profile = middle\nexternal_id = x y\n"
                     "duration_seconds = 900\n" +
                         role(333) + "[profile middle]\nsource_profile = base\n" + role(222) +
                         "[profile base]\n" + keys + role(999),
                     "[Global]\nRoleARN = arn:aws:iam::444:role/r\nSourceARN = arn:cluster"),
              IsOkAnd("444"));
  EXPECT_THAT(assumed, ElementsAre("111>222", "222>333", "333>444"));
  EXPECT_THAT(sent["AssumeRole"][1], Sends({{"ExternalId", "x y"}, {"DurationSeconds", "900"}}));
  EXPECT_EQ(wire.requests().at(2).headers.get("X-Amz-Source-Arn"), "arn:cluster");
}

TEST_F(Ec2Sources, ARoleIsAssumedFromEachKindOfSource) {
  environment.variables.insert({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/agent"},
                                {"AWS_ACCESS_KEY_ID", "KEY555"},
                                {"AWS_SECRET_ACCESS_KEY", "owl"}});
  const auto web = "web_identity_token_file = " + home.write("token", "t").string() + "\n";
  const Form cases{{"credential_source = Environment", "555>222"},
                   {"credential_source = EcsContainer", "777>222"},
                   {"credential_source = Ec2InstanceMetadata", "777>222"},
                   {keys + "source_profile = default", "111>222"},
                   {keys, "111>222"},
                   {web, ">222"},
                   {"source_profile = web\n[profile web]\n" + web + role(333), "333>222"}};
  for (const auto& [lines, last_step] : cases) {
    ASSERT_THAT(log_in("[default]\n" + role(222) + lines, "[Global]\nProfile = default"),
                IsOkAnd("222"))
        << lines;
    EXPECT_EQ(assumed.back(), last_step) << lines;
  }
}

TEST_F(Ec2Sources, AProfileThatCannotWorkIsRefusedByName) {
  const Form cases{
      {role(222), "config:2: role_arn needs"},
      {role(222) + "source_profile = absent", "config:3: there is no profile 'absent'"},
      {role(222) + "source_profile = b\n[profile b]\nsource_profile = default\n" + role(3),
       "circle"},
      {role(222) + "source_profile = b\ncredential_source = Environment", "not both"},
      {role(222) + "credential_source = Environment", "AWS_ACCESS_KEY_ID"},
      {role(222) + "credential_source = Moon", "config:3: credential_source must"},
      {role(222) + keys + "mfa_serial = x", "config:5: mfa_serial"},
      {role(222) + keys + "duration_seconds = 1h", "config:5: duration_seconds"},
      {"source_profile = b", "need role_arn"},
      {"sso_session = work", "config:2: sso_session"},
      {"login_session = arn", "config:2: login_session"}};
  for (const auto& [lines, cause] : cases) {
    EXPECT_THAT(log_in("[default]\n" + lines), FailsWith(Code::invalid_argument, cause));
  }
  EXPECT_THAT(wire.requests(), IsEmpty());
}

TEST_F(Ec2Sources, AContainersTokenIsReadAgainAndItsKeysEndWhenTheyExpire) {
  environment.variables.insert(
      {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/agent"},
       {"AWS_CONTAINER_AUTHORIZATION_TOKEN", "unused"},
       {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", home.write("token", "first\n")}});
  EXPECT_THAT(log_in(""), IsOkAnd("777"));
  EXPECT_EQ(wire.requests().front().headers.get("Authorization"), "first");
  home.write("token", "second");
  sim.run_for(2h);
  EXPECT_THAT(account_in_use(), FailsWith(Code::unauthenticated, "expired"));
  EXPECT_EQ(wire.requests().back().headers.get("Authorization"), "second");
}

TEST_F(Ec2Sources, AProfileThatLosesItsKeysDoesNotFallToAnotherAccount) {
  environment.variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = "http://127.0.0.1:1/agent";
  EXPECT_THAT(log_in("[default]\n" + keys), IsOkAnd("111"));
  home.write(".aws/config", "");
  sim.run_for(1min);
  EXPECT_THAT(account_in_use(), IsOkAnd("111"));
}

TEST_F(Ec2Sources, AnInstancesRoleOutlivesItsExpirationWhileTheServiceIsDownOrStale) {
  sim.run_for(2h);
  EXPECT_THAT(log_in("", instance_role), IsOkAnd("777"));
  const auto direct = provider;
  EXPECT_THAT(log_in("", instance_role + "RoleARN = arn:aws:iam::444:role/r"), IsOkAnd("444"));
  wire.on("PUT", "/latest/api/token").fail(Code::unreachable);
  sim.run_for(2h);
  EXPECT_THAT(sim.run(direct->find({.id = vm})), IsOk());
  EXPECT_THAT(find_vm(), IsOk());
  EXPECT_THAT(assumed, ElementsAre("777>444", "777>444"));
}

/// Only the plan is made here, so nothing is asked of these addresses.
TEST(Ec2CredentialPlan, ChoosesTheAddressOfALocalService) {
  const auto base = [](Form variables, bool instance_role) -> Result<ec2::BaseCredentials> {
    ec2::SettingSources from{.file = {.use_instance_metadata = instance_role}};
    from.environment.variables.insert(variables.begin(), variables.end());
    DAVIT_TRY(auto plan, ec2::plan_credentials(from, "us-east-1"));
    return plan.base;
  };
  const std::string mode = "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE";
  const std::string full = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
  const auto imds = [&](Form variables) {
    return std::get<ec2::InstanceMetadata>(base(std::move(variables), true).value()).url;
  };
  EXPECT_EQ(imds({{mode, "IPv6"}}), "http://[fd00:ec2::254]");
  EXPECT_EQ(imds({{"AWS_IMDS_USE_IPV6", "true"}}), "http://[fd00:ec2::254]");
  EXPECT_EQ(imds({{mode, "ipv4"}, {"AWS_IMDS_USE_IPV6", "true"}}), "http://169.254.169.254");
  EXPECT_EQ(imds({{mode, "IPv6"}, {"AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://[::1]"}}),
            "http://[::1]");
  EXPECT_THAT(base({{mode, "IPv5"}}, true).error().message, HasSubstr(mode));

  const auto relative =
      base({{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2"}, {full, "http://[::1]"}}, false);
  EXPECT_EQ(std::get<ec2::ContainerEndpoint>(relative.value()).url, "http://169.254.170.2/v2");
  for (const std::string url : {"http://169.254.170.23/v1", "http://[fd00:ec2::23]/v1",
                                "http://localhost:1/", "https://agent.test/"}) {
    EXPECT_TRUE(base({{full, url}}, false)) << url;
  }
  for (const std::string url : {"http://192.0.2.1/", "http://localhost.agent.test/"}) {
    EXPECT_THAT(base({{full, url}}, false).error().message, HasSubstr("use https")) << url;
  }
}

class Ec2CredentialProcess : public ::testing::Test {
 protected:
  /// The script's path holds a space, and its argument is on a continued line.
  Result<ec2::Credentials> run(std::string_view script) {
    const auto profile = fmt::format("[default]\ncredential_process = /bin/sh \"{}\"\n  'a #b' # c",
                                     home.write("get keys", script).string());
    const Environment environment{{{"AWS_REGION", "us-east-1"},
                                   {"AWS_CONFIG_FILE", home.write("config", profile)},
                                   {"KEY", "ID"}}};
    source = ec2::load_settings(loop.context(), {}, environment).value().credentials;
    return loop.run(source->fetch());
  }

  RealTimeLoop loop;
  TempDir home;
  std::shared_ptr<ec2::CredentialSource> source;
};

TEST_F(Ec2CredentialProcess, IsRunAgainOnlyIfItsKeysExpireOrAreRefused) {
  const std::string start = R"([ "$1" = 'a #b' ] && printf '{"Version": 1, "AccessKeyId": "%s",
      "SecretAccessKey": "owl", "SessionToken": "%s")";
  const auto lasting = run(start + "}' $KEY $$").value();
  EXPECT_EQ(lasting.access_key_id, "ID");
  EXPECT_THAT(loop.run(source->fetch()), IsOkAnd(lasting));
  source->note_refusal();
  EXPECT_NE(loop.run(source->fetch()).value(), lasting);

  const auto expiring =
      run(start + R"(, "Expiration": "2030-01-01T01:00:00+0100"}' ID $$)").value();
  EXPECT_EQ(expiring.expires, parse_timestamp("2030-01-01T00:00:00Z"));
  EXPECT_NE(loop.run(source->fetch()).value(), expiring);
}

TEST_F(Ec2CredentialProcess, AFailureNamesItsCauseAndShowsNothingThatWasPrinted) {
  const Form cases{{"echo owl; echo owl >&2; exit 3", "exit status 3"},
                   {"./owl", "no such program"},
                   {"echo owl", "JSON"},
                   {R"(echo '{"Version": 2, "SecretAccessKey": "owl"}')", "\"Version\": 1"},
                   {R"(echo '{"Version": 1, "SecretAccessKey": "owl"}')", "AccessKeyId"}};
  for (const auto& [script, cause] : cases) {
    EXPECT_THAT(run(script).error().message, AllOf(HasSubstr(cause), Not(HasSubstr("owl"))));
  }
}

TEST_F(Ec2Sources, ATokenInPlaceOfItsPathIsNotShown) {
  environment.variables["AWS_ROLE_ARN"] = "arn:aws:iam::111:role/nodes";
  environment.variables["AWS_WEB_IDENTITY_TOKEN_FILE"] = "eyJhbGci.walrus";
  const auto account = log_in("");
  ASSERT_THAT(account, FailsWith(Code::unauthenticated, "give the file's path"));
  EXPECT_FALSE(account.error().message.contains("walrus"));
}

}  // namespace
}  // namespace davit::testing
