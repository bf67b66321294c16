#include "site.hpp"

namespace davit::service {
namespace {

class Binding : public SiteTest {
 protected:
  void expect_credentials() {
    EXPECT_EQ(condition("app"), "True Bound: The binding is ready");
    ASSERT_THAT(broker.bindings(), SizeIs(1));
    auto data = secret("app").data;
    EXPECT_EQ(broker.bindings()[0].credentials["password"].as_string(), data["password"].reveal());
    EXPECT_EQ(data["port"].reveal(), "5432");
  }
};

TEST_F(Binding, WaitsForItsInstanceAndOwnsItsSecret) {
  add_binding();
  run();
  EXPECT_EQ(condition("app"), "False BindBlocked: ServiceInstance db does not exist");
  add_instance();
  run(1s);
  expect_credentials();
  const auto owner = secret("app").metadata.owner_references.at(0);
  EXPECT_EQ(stored(binding_resource, "app")["metadata"].at("uid").as_string(), owner.uid);
  EXPECT_EQ(owner.controller, true);
  EXPECT_THAT(all_that_is_shown(), Not(HasSubstr(secret("app").data["password"].reveal())));

  change_instance(R"({"planName": "large"})");
  run();
  remove(binding_resource, "app");
  run();
  EXPECT_THAT(broker.calls().back().request.url, HasSubstr("plan_id=large-id"));
  EXPECT_THAT(broker.bindings(), IsEmpty());
  EXPECT_FALSE(exists(secret_resource, "app"));
  EXPECT_THAT(event_reasons("app"), ::testing::IsSupersetOf({"Bound", "Unbound"}));
}

TEST_F(Binding, IsReadyOnlyOnceItsCredentialsAreFetched) {
  provision();
  broker.options().operation_time = 30s;
  broker.inject({.verb = Api::fetch_binding, .status = 503, .retry_after = 5min});
  add_binding();
  run(2min);
  EXPECT_THAT(condition("app", "Ready"), StartsWith("False CredentialsUnavailable"));
  run(5min);
  expect_credentials();

  remove(binding_resource, "app");
  run();
  EXPECT_EQ(status("phase", "app"), "AwaitingDeletion");
  EXPECT_TRUE(exists(secret_resource, "app"));
  run(1min);
  EXPECT_FALSE(exists(binding_resource, "app"));
}

TEST_F(Binding, GetsADeletedSecretBack) {
  provision_and_bind();
  remove(secret_resource, "app");
  run(6min);
  expect_credentials();
  EXPECT_EQ(broker.count(Api::bind), 1);
}

TEST_F(Binding, RepeatsTheBindIfItCannotBeFetchedAndNeverUnbindsForThat) {
  broker.options().catalog.services[0].bindings_retrievable = false;
  provision();
  harness.server().inject({.match = {.verb = "create", .resource = "secrets"}});
  broker.inject({.verb = Api::bind, .skip = 1});
  add_binding();
  run(1min);
  expect_credentials();
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT", "PUT", "PUT"));
  EXPECT_EQ(broker.count(Api::fetch_binding), 0);
}

TEST_F(Binding, AFailedBindIsUnbound) {
  provision();
  broker.inject({.verb = Api::bind, .kind = Fault::Kind::fail_operation});
  add_binding();
  run(5min);
  EXPECT_EQ(status("phase", "app"), "Failed");
  EXPECT_THAT(broker.bindings(), IsEmpty());
  EXPECT_THAT(broker.instances(), SizeIs(1));
}

TEST_F(Binding, KeepsNoCredentialsThatAMitigationRevoked) {
  provision();
  broker.inject(
      {.verb = Api::bind, .kind = Fault::Kind::pass, .before = [this](const auto& /*call*/) {
         harness.server().inject(
             {.match = {.verb = "patch", .resource = "servicebindings/status"}});
       }});
  add_binding();
  run(1s);
  ASSERT_EQ(status("phase", "app"), "Creating");
  const auto revoked = secret("app").data["password"];
  broker.remove(status("id", "app"));
  broker.inject({.verb = Api::bind});
  broker.options().operation_time = 5s;
  run(10min);
  expect_credentials();
  EXPECT_NE(secret("app").data["password"], revoked);
}

TEST_F(Binding, NeverTouchesASecretOfAnother) {
  provision_and_bind();
  const auto login = secret("login");
  const auto credentials = secret("app");
  add_binding(R"({"secretName": "login"})", "first");
  add_binding(R"({"secretName": "app"})", "second");
  run();
  EXPECT_EQ(condition("first"),
            "False BindBlocked: Secret login exists, and does not belong to this binding");
  EXPECT_THAT(condition("second"), StartsWith("False BindBlocked"));
  remove(binding_resource, "first");
  remove(binding_resource, "second");
  run();
  EXPECT_EQ(secret("login"), login);
  EXPECT_EQ(secret("app"), credentials);
  EXPECT_EQ(broker.count(Api::bind), 1);
}

TEST_F(Binding, SparesASecretThatAppearsDuringTheBind) {
  provision();
  broker.inject({.verb = Api::bind,
                 .kind = Fault::Kind::pass,
                 .before = [this](const auto& /*call*/) { put_secret("app", "mine", "1"); }});
  add_binding();
  run(10min);
  EXPECT_THAT(condition("app", "Ready"), StartsWith("False BindBlocked"));
  remove(binding_resource, "app");
  run();
  EXPECT_THAT(secret("app").data, ElementsAre(::testing::Key("mine")));
  EXPECT_THAT(broker.bindings(), IsEmpty());
}

TEST_F(Binding, GivesEveryCredentialAKey) {
  provision();
  broker.inject({.verb = Api::bind, .status = 201, .body = R"({"credentials":
    {"a b": "1", "a_b": "2", "..": "3", "": "4", "é": "5", "tls": {"on": true}}})"});
  add_binding();
  run();
  std::vector<std::string> entries;
  for (const auto& [key, value] : secret("app").data) entries.push_back(key + "=" + value.reveal());
  EXPECT_THAT(entries,
              ElementsAre("_=4", "_..=3", "__=5", "a_b=2", "a_b_2=1", R"(tls={"on":true})"));
}

TEST_F(Binding, CutsAKeyOnlyPastTheLimitOfKubernetes) {
  provision();
  const std::string longest(253, 'k');
  const json::Object credentials{{longest, "1"}, {longest + "k", "2"}};
  broker.inject({.verb = Api::bind,
                 .status = 201,
                 .body = json::write(json::Object{{"credentials", credentials}})});
  add_binding();
  run();
  EXPECT_THAT(secret("app").data,
              ElementsAre(::testing::Key(longest.substr(2) + "_2"), ::testing::Key(longest)));
}

TEST_F(Binding, IsNotReadyWithAnEmptySecretInPlaceOfItsCredentials) {
  provision_and_bind();
  broker.inject({.verb = Api::fetch_binding, .status = 200, .body = "{}", .times = Fault::always});
  remove(secret_resource, "app");
  harness.restart();
  run();
  EXPECT_THAT(condition("app", "Ready"), StartsWith("False CredentialsUnavailable"));
  EXPECT_FALSE(exists(secret_resource, "app"));
  broker.clear_faults();
  run(1min);
  expect_credentials();
}

TEST_F(Binding, NeedsNoCredentials) {
  broker.inject({.verb = Api::bind, .status = 201, .body = "{}"});
  provision_and_bind();
  EXPECT_THAT(secret("app").data, IsEmpty());
}

}  // namespace
}  // namespace davit::service
