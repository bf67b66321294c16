#include "history.hpp"
#include "site.hpp"

namespace davit::service {
namespace {

constexpr std::string_view from_secret =
    R"({"parameters": {"size": 1},
        "parametersFrom": [{"secretKeyRef": {"name": "extra", "key": "json"}}]})";

using Secrets = SiteTest;

TEST_F(Secrets, AreMergedIntoTheParametersAndFollowed) {
  put_secret("extra", "json", R"({"admin": {"password": "owl7"}})");
  provision(from_secret);
  EXPECT_EQ(broker.instances().at(0).parameters,
            parse_object(R"({"size": 1, "admin": {"password": "owl7"}})"));
  put_secret("extra", "unrelated", "x");
  run(6min);
  put_secret("extra", "json", R"({"admin": {"password": "fig8"}})");
  run(6min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PATCH"));
  EXPECT_EQ(harness.server().count({.verb = "list", .resource = "secrets"}), 0);
}

TEST_F(Secrets, AndDeepParametersAreSentWholeAndOnce) {
  const auto deep = std::string(300, '[') + std::string(300, ']');
  provision(fmt::format(R"({{"parameters": {{"deep": {}}}}})", deep));
  EXPECT_THAT(json::write(last_body()), HasSubstr(deep));
  harness.restart();
  run(6min);
  EXPECT_THAT(changes(), ElementsAre("PUT"));
}

TEST_F(Secrets, AndParametersAndRepliesKeepHugeNumbers) {
  const std::string huge = "104729553016487735420";
  const std::string pin = "904729553016487735421";
  put_secret("extra", "json", fmt::format(R"({{"pin": {}}})", pin));
  broker.inject({.verb = Api::provision,
                 .kind = Fault::Kind::fail_after_effect,
                 .status = 201,
                 .body = fmt::format(R"({{"id": {}}})", huge)});
  broker.inject({.verb = Api::bind,
                 .status = 429,
                 .body = fmt::format(R"({{"description": "{} is weak"}})", pin)});
  broker.inject({.verb = Api::bind,
                 .kind = Fault::Kind::fail_after_effect,
                 .status = 201,
                 .body = fmt::format(R"({{"credentials": {{"account": {}}}}})", huge)});
  provision(fmt::format(R"({{"parameters": {{"id": {}}},
    "parametersFrom": [{{"secretKeyRef": {{"name": "extra", "key": "json"}}}}]}})",
                        huge));
  EXPECT_THAT(json::write(last_body()), HasSubstr(fmt::format(R"("id":{},"pin":{})", huge, pin)));
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  add_binding();
  run();
  EXPECT_EQ(secret("app").data["account"].reveal(), huge);
  EXPECT_THAT(all_that_is_shown(), Not(HasSubstr(pin)));
}

TEST_F(Secrets, AreOnlyReadInTheObjectsNamespace) {
  put_secret("extra", "json", R"({"password": "owl7"})", "bank");
  add_instance(R"({"parametersFrom": [
    {"secretKeyRef": {"name": "extra", "namespace": "bank", "key": "json"}}]})");
  add_instance(R"({"parametersFrom": [
    {"secretKeyRef": {"name": "../../bank/secrets/extra", "key": "json"}}]})",
               "path");
  add(broker_resource, "other",
      R"({"url": "https://other.test", "auth": {"secretName": "extra", "namespace": "bank"}})");
  run();
  EXPECT_EQ(condition("db"), "False ProvisionBlocked: Secret extra does not exist");
  EXPECT_THAT(condition("path"), StartsWith("False ProvisionBlocked"));
  EXPECT_THAT(condition("other", "Ready"), HasSubstr("Secret extra does not exist"));
  EXPECT_THAT(changes(), IsEmpty());
  for (const auto& call : harness.server().calls()) EXPECT_NE(call.key.ns, "bank");
}

TEST_F(Secrets, ThatAreMalformedAreNamedAndNotQuoted) {
  put_secret("extra", "other", "owl7");
  add_instance(from_secret);
  run();
  EXPECT_THAT(condition("db"), HasSubstr("Secret extra has no key 'json'"));
  put_secret("extra", "json", "password=owl7");
  run(30s);
  EXPECT_THAT(condition("db"), HasSubstr("key 'json' of Secret extra must hold a JSON object"));
  put_secret("extra", "json", R"({"size": "owl7"})");
  run(30s);
  EXPECT_THAT(condition("db"), HasSubstr("parameter 'size' is given again"));
  EXPECT_THAT(all_that_is_shown(), Not(HasSubstr("owl7")));
}

TEST_F(Secrets, ThatContainTheBrokersPasswordAreHiddenWhole) {
  put_secret("extra", "json", R"({"password": "sesame-too"})");
  broker.inject(
      {.verb = Api::provision, .status = 400, .body = R"({"description": "sesame-too is weak"})"});
  add_instance(from_secret);
  run();
  EXPECT_THAT(condition("db"), HasSubstr(": [redacted] is weak"));
}

TEST_F(Secrets, AreTakenOutOfTheBrokersWords) {
  put_secret("extra", "json", R"({"users": [{"password": "owl7"}], "pin": 987654321})");
  provision(from_secret);
  const std::string echo = R"({"description": "owl7, fig8, 987654321 and sesame are weak"})";
  broker.inject({.verb = Api::update, .status = 400, .body = echo});
  put_secret("extra", "json", R"({"password": "fig8"})");
  run(6min);
  EXPECT_THAT(condition("db"),
              HasSubstr("[redacted], [redacted], [redacted] and [redacted] are weak"));

  broker.inject({.verb = Api::bind, .status = 400, .body = echo});
  add_binding();
  run();
  EXPECT_THAT(condition("app"), HasSubstr("are weak"));
  remove(binding_resource, "app");

  broker.inject({.verb = Api::deprovision, .body = echo, .times = Fault::always});
  remove(secret_resource, "extra");
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(condition("db"), HasSubstr("are weak"));
  harness.restart();
  run(1min);
  EXPECT_THAT(condition("db"), HasSubstr("HTTP 500 (the broker's words are withheld"));
  for (const auto* secret : {"owl7", "fig8", "987654321", "sesame"}) {
    EXPECT_THAT(all_that_is_shown(), Not(HasSubstr(secret)));
  }
  broker.clear_faults();
  run(5min);
  EXPECT_FALSE(exists(instance_resource, "db"));
}

TEST_F(Secrets, ThatARestartForgotAreWithheldFromTheInstancesBindings) {
  put_secret("extra", "json", R"({"password": "owl7"})");
  provision(from_secret);
  harness.restart();
  remove(secret_resource, "extra");
  broker.inject({.verb = Api::bind, .status = 400, .body = R"({"description": "owl7 expired"})"});
  add_binding();
  run();
  EXPECT_THAT(condition("app"), HasSubstr("HTTP 400 (the broker's words are withheld"));
  EXPECT_THAT(all_that_is_shown(), Not(HasSubstr("owl7")));
}

TEST_F(Secrets, OfABindingAreTakenOutToo) {
  provision_and_bind();
  const auto password = secret("app").data["password"].reveal();
  broker.inject({.verb = Api::unbind,
                 .body = fmt::format(R"({{"description": "{} is in use"}})", password),
                 .retry_after = 1min});
  remove(binding_resource, "app");
  run();
  EXPECT_THAT(condition("app"), HasSubstr("HTTP 500: [redacted] is in use"));
}

TEST_F(Secrets, OfABrokerCanBeRotatedAndSwapped) {
  provision();
  broker.options().authorization = "Bearer new";
  put_secret("login", "token", "new");
  change_instance(R"({"planName": "large"})");
  run();
  EXPECT_THAT(condition("db"), StartsWith("True Updated"));

  broker.options().authorization = "Basic YW5uOm93bCM3";
  put_secret("basic", "username", "ann");
  put_secret("basic", "password", "owl#7");
  patch(broker_resource, "data", R"({"spec": {"auth": {"type": "Basic", "secretName": "basic"}}})");
  run();
  EXPECT_THAT(condition("data", "Ready"), StartsWith("True"));
  EXPECT_THAT(secret("login").metadata.finalizers, IsEmpty());
  EXPECT_THAT(secret("basic").metadata.finalizers, SizeIs(1));
}

TEST(KnownSecrets, AreFoundOverlappingEscapedAndCut) {
  const KnownSecrets secrets{{Secret("abc"), Secret("cde"), Secret("x\"y z"), Secret("")}};
  EXPECT_EQ(secrets.quote("No", R"(abcde, x\"y z, x%22y%20z)"),
            "No: [redacted], [redacted], [redacted]");
  for (std::size_t before = 590; before < 600; ++before) {
    EXPECT_THAT(secrets.quote("No", std::string(before, '-') + "abcde" + std::string(5000, '-')),
                ::testing::AllOf(Not(HasSubstr("ab")), SizeIs(604)));
  }
}

TEST(KnownSecrets, IncludeGosSpellingsAndTheLeavesOfANestedCredential) {
  KnownSecrets secrets;
  kit::add_json_secret(secrets.values, Secret(R"({"db": {"password": "a&b <c>"}})"));
  EXPECT_EQ(secrets.quote("No", "a&b <c>, a\\u0026b \\u003cc\\u003e, a%26b+%3Cc%3E"),
            "No: [redacted], [redacted], [redacted]");
}

}  // namespace
}  // namespace davit::service
