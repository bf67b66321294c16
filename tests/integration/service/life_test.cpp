#include <csignal>
#include <set>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/secret.hpp>
#include <davit/service/names.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/fake_broker.hpp>
#include <davit/testing/matchers.hpp>

#include "installed_bed.hpp"
#include "open_api.hpp"

namespace davit::service {
namespace {

using namespace std::chrono_literals;
using testing::BrokerVerb;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

constexpr std::string_view open_api_file = "public/osb/openapi.yaml";

/// `davit manager` between the real API server and the fake broker, which is served over TLS.
class ServiceLife : public ::testing::TestWithParam<bool> {
 protected:
  ServiceLife() {
    if (asynchronous) broker.options().operation_time = 500ms;
    bed.kubectl({"create", "namespace", ns});
    start_manager();
  }

  void start_manager() {
    manager.reset();
    manager = std::make_unique<testing::Process>(testing::davit_command(
        {"manager", "--controllers=service-broker", "--secure-port=0", "--leader-elect=false",
         "--broker-poll-period=200ms", "--broker-sync-period=2s",
         "--kubeconfig=" + bed.kubeconfig.string()}));
  }

  /// The shipped example, pointed at our broker.
  void apply_example() {
    auto text =
        read_file(testing::source_path("tools/manifests/services/examples/database.yaml")).value();
    const std::string url = "https://broker.example.com";
    text.replace(text.find(url), url.size(), server->url());
    kubectl({"apply", "-f", "-"}, text);
  }

  std::string kubectl(std::vector<std::string> words, const std::string& input = "") {
    words.insert(words.end(), {"-n", ns});
    return bed.kubectl(words, input);
  }

  /// Gives the server's objection, if it has one.
  std::string change_spec(const std::string& object, const std::string& spec) {
    return bed
        .try_kubectl({"patch", object, "-n", ns, "--type=merge", "-p", R"({"spec": )" + spec + "}"})
        .errors;
  }

  /// "Reason: message" of the last condition, or "absent".
  std::string state_of(const kube::Resource& resource, const std::string& name) {
    const auto object =
        loop.run(client.get({.resource = resource, .key = {.name = name, .ns = ns}}));
    if (!object) return object.error().code == Code::not_found ? "absent" : object.error().message;
    const auto conditions = object->root()["status"]["conditions"].items();
    if (conditions.empty()) return "present";
    return conditions.back()["reason"].text() + ": " + conditions.back()["message"].text();
  }

  ::testing::AssertionResult reaches(const kube::Resource& resource, const std::string& name,
                                     const std::string& state) {
    if (loop.run_until([&] { return state_of(resource, name).starts_with(state); }, 90s)) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure() << state_of(resource, name) << '\n' << manager->output();
  }

  void expect_valid_requests(const testing::OpenApi& api) {
    std::set<std::string> operations;
    for (const auto& call : broker.calls()) {
      const auto verdict = api.check(call.request);
      EXPECT_THAT(verdict.faults, IsEmpty()) << call.request;
      operations.insert(verdict.operation);
    }
    // All ten, but the two polls only where they are needed.
    EXPECT_THAT(operations, SizeIs(asynchronous ? 10 : 8));
  }

  const bool asynchronous = GetParam();
  const std::string ns = asynchronous ? "asynchronous" : "synchronous";
  InstalledBed& bed = installed_bed();
  testing::RealTimeLoop loop;
  kube::Client client = bed.client(loop.context());
  testing::FakeBroker broker{loop.context(),
                             {.authorization = "Basic " + text::base64_encode("admin:change-me")}};
  http::ServerIdentity identity = http::ServerIdentity::self_signed().value();
  std::unique_ptr<http::Server> server =
      http::Server::listen(loop.context(), {.tls = identity}, broker.handler()).value();
  testing::EventLoop::Background serving = loop.start(server->run());
  std::unique_ptr<testing::Process> manager;
};

TEST_P(ServiceLife, RunsFromTheCatalogToTheLastDeletion) {
  constexpr auto secrets = kube::SecretObject::resource;
  apply_example();
  ASSERT_TRUE(reaches(broker_resource, "data", "CatalogUnavailable"));
  EXPECT_THAT(state_of(broker_resource, "data"), HasSubstr("certificate"));
  EXPECT_THAT(broker.calls(), IsEmpty());

  change_spec("servicebroker/data",
              fmt::format(R"({{"caBundle": "{}"}})", text::base64_encode(identity.certificate)));
  ASSERT_TRUE(reaches(binding_resource, "orders-app", "Bound"));
  EXPECT_EQ(broker.instances().at(0).parameters["adminPassword"], "change-me-too");
  const std::string password(broker.bindings().at(0).credentials["password"].as_string());
  const auto stored_password = [&] {
    return text::base64_decode(
        kubectl({"get", "secret/orders-credentials", "-o", "jsonpath={.data.password}"}));
  };
  EXPECT_EQ(stored_password(), password);
  EXPECT_THAT(kubectl({"get", "serviceinstances"}),
              ::testing::ContainsRegex("orders +database +small +True +Provisioned"));
  EXPECT_EQ(kubectl({"get", "servicebroker/data", "-o", "jsonpath={.status.classes[0].plans[*]}"}),
            "small large");

  EXPECT_THAT(change_spec("serviceinstance/orders", R"({"brokerName": "other"})"),
              HasSubstr("cannot change"));
  EXPECT_THAT(change_spec("servicebinding/orders-app", R"({"secretName": null})"),
              HasSubstr("cannot change"));
  EXPECT_THAT(change_spec("servicebinding/orders-app", R"({"parameters": {"role": "root"}})"),
              HasSubstr("once it is bound"));
  EXPECT_THAT(change_spec("servicebroker/data", R"({"url": "https://a:b@b.test"})"),
              HasSubstr("spec.url"));

  kubectl({"delete", "secret/orders-credentials"});
  ASSERT_TRUE(reaches(secrets, "orders-credentials", "present"));
  ASSERT_TRUE(reaches(binding_resource, "orders-app", "Bound"));
  EXPECT_EQ(stored_password(), password);

  ASSERT_TRUE(loop.run_until([&] { return broker.count(BrokerVerb::fetch_instance) > 0; }, 90s));
  change_spec("serviceinstance/orders",
              R"({"planName": "large", "parameters": {"id": 104729553016487735420}})");
  ASSERT_TRUE(reaches(instance_resource, "orders", "Updated"));
  EXPECT_EQ(broker.instances().at(0).subject.plan_id, "large-id");
  // The API server itself keeps only the digits of a double.
  EXPECT_THAT(json::write(broker.instances().at(0).parameters),
              HasSubstr(R"("id":1047295530164877)"));

  // In the worst order, as the deletion of a namespace may have it.
  kubectl({"delete", "--wait=false", "secret/broker-login", "secret/orders-parameters",
           "servicebroker/data", "serviceinstance/orders"});
  ASSERT_TRUE(reaches(instance_resource, "orders", "DeprovisionBlocked"));
  auto shown = manager->output() + kubectl({"get", "davit,events", "-o", "yaml"});
  manager->signal(SIGKILL);
  kubectl({"delete", "--wait=false", "servicebinding/orders-app"});
  start_manager();
  ASSERT_TRUE(reaches(instance_resource, "orders", "absent"));
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_THAT(broker.bindings(), IsEmpty());
  ASSERT_TRUE(reaches(broker_resource, "data", "absent"));
  EXPECT_EQ(kubectl({"get", "davit,secrets", "-o", "name"}), "");

  for (const auto verb : {BrokerVerb::provision, BrokerVerb::update, BrokerVerb::bind,
                          BrokerVerb::unbind, BrokerVerb::deprovision}) {
    EXPECT_EQ(broker.count(verb), 1);
  }
  manager->signal(SIGTERM);
  EXPECT_EQ(manager->wait(), 0);
  EXPECT_THAT(kubectl({"get", "events"}), HasSubstr("Deprovisioned"));
  shown += manager->output();
  for (const auto& word : {password, std::string("change-me"), std::string("forbidden")}) {
    EXPECT_THAT(shown, Not(HasSubstr(word)));
  }
  if (const auto file = testing::reference_data(open_api_file)) {
    expect_valid_requests(testing::OpenApi(*file));
  }
}

INSTANTIATE_TEST_SUITE_P(Broker, ServiceLife, ::testing::Bool(), [](const auto& mode) {
  return mode.param ? "Asynchronous" : "Synchronous";
});

TEST(OpenApiCheck, FindsFaults) {
  const auto file = testing::reference_data(open_api_file);
  if (!file) GTEST_SKIP() << "no request was validated: the reference data lacks " << open_api_file;
  http::Request request{
      .method = "PUT",
      .url = "https://b.test/v2/service_instances/1?accepts_incomplete=1&x=2",
      .body = R"({"service_id": 1, "plan_id": "p", "space_guid": "s", "size": 2})"};
  request.headers.set("Content-Type", "application/json");
  EXPECT_THAT(testing::OpenApi(*file).check(request).faults,
              UnorderedElementsAre("X-Broker-API-Version is missing",
                                   "accepts_incomplete is no boolean", "x is not declared",
                                   "no basic authentication", "body.organization_guid is missing",
                                   "body.service_id is no string", "body.size is not declared"));
}

}  // namespace
}  // namespace davit::service
