#include <chrono>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <davit/broker/connect.hpp>
#include <davit/cloud/blocking_cloud.hpp>
#include <davit/cloud/instance_network_status.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/drain/drain.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/http/server.hpp>
#include <davit/http/url.hpp>
#include <davit/kube/config.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/node/controllers.hpp>
#include <davit/openstack/config.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/service/controllers.hpp>
#include <davit/testing/conformance.hpp>
#include <davit/testing/mocks.hpp>
#include <davit/update/agent.hpp>
#include <davit/update/controllers.hpp>
#include <davit/update/rollout.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::PrintToString;

template <class T>
std::string printed_default() {
  return PrintToString(T());
}

template <class... Types>
std::vector<std::string> printed_defaults() {
  return {printed_default<Types>()...};
}

TEST(Printers, NoPublicValueTypePrintsAsBytes) {
  auto texts = printed_defaults<
      Backoff, LogField, Metric, MetricLabel, RateLimit, LogLevel, LogFormat, AddressType,
      Capability, ResourceKind, SpecField, AddressPreference, CloudOptions, Finding, FloatingIpSpec,
      InstanceFilter, LookupBatch, NetworkInterfaceSpec, OwnerFilter, Ownership, ProviderEntry,
      ProviderSettings, VolumeSpec, BlockingCloud::Settings, InstanceStatus::Fields,
      http::ProxyOptions, http::ServerIdentity, http::ServerOptions, http::StreamedResponse,
      http::TlsOptions, http::TransportOptions, http::Url, kube::Part, kube::Readiness,
      kube::WatchEventType, kube::ClientOptions, kube::Config, kube::ConfigLocation,
      kube::DeleteOptions, kube::ExecPlugin, kube::ListOptions, kube::ObjectMeta,
      kube::OwnerReference, kube::Resource, kube::SecretObject, kube::Target, kube::Node::Spec,
      kube::Node::Status, kube::Pod, kube::Pod::Spec, kube::Pod::Status, runtime::EventType,
      runtime::ControllerOptions, runtime::Event, runtime::LeaderElection, runtime::ManagerOptions,
      runtime::Requeue, broker::Aftermath, broker::Accepted, broker::Catalog, broker::Change,
      broker::Creation, broker::Done, broker::Endpoint, broker::Failure, broker::Plan,
      broker::Progress, broker::Progress::State, broker::Service, broker::Subject, drain::Blocker,
      drain::Blocker::Cause, drain::Report, machine::Options, OrphanOptions, Unowned,
      node::DeletionPolicy, node::Options, service::Options, update::AgentOptions, update::Cause,
      update::NodeProgress, update::Options, update::Program, update::Progress, update::Versions,
      ec2::IpFamilies, ec2::Config, ec2::Credentials, ec2::Endpoint, fake::Operation,
      fake::Behaviour, fake::Call, fake::Fault, fake::Fault::Kind,
      openstack::ApplicationCredentialAuth, openstack::Config, openstack::Domain,
      openstack::LoadedConfig, openstack::Named, openstack::Networking, openstack::PasswordAuth,
      openstack::TokenAuth, BrokerVerb, ApiCall, ApiFault, ApiFault::Kind, ApiMatch, BrokerCall,
      BrokerFault, BrokerFault::Kind, BrokerResource, FakeBrokerOptions, ConformanceSubject,
      RuleVerdict::Outcome, ScriptedTransport::Chunk, ScriptedTransport::StreamEnd, Environment,
      runtime::Conditions, Error, Code, Secret, Scope, InstanceIdentifier, InstanceAddress,
      InstanceSpec, InstanceState, OwnerMark, OwnedResource, Absent, NotMine, Pending, Removed,
      http::Headers, http::Request, http::Response, kube::Node, kube::Taint, kube::NodeAddress,
      kube::ObjectKey, runtime::Condition, RuleVerdict>();
  const auto instance = InstanceBuilder("web").internal_ip("10.0.0.7").build();
  texts.push_back(PrintToString(instance));
  texts.push_back(PrintToString(InstanceNetworkStatus::of(instance, AddressPreference())));
  EXPECT_THAT(texts, Each(Not(HasSubstr("-byte object"))));
}

TEST(Printers, NameFieldsAndEnumerators) {
  EXPECT_EQ(PrintToString(runtime::Requeue::after(90s)), "Requeue{delay: 1m30s}");
  EXPECT_EQ(PrintToString(runtime::Requeue::never()), "Requeue{delay: none}");
  EXPECT_EQ(PrintToString(kube::Pod::Status{.phase = "Running"}),
            R"(Pod::Status{phase: "Running"})");
  EXPECT_EQ(PrintToString(broker::Progress::State::gone), "gone");
  EXPECT_EQ(PrintToString(update::Cause{.reason = "Paused", .since = WallTime(24h)}),
            R"({"reason":"Paused","message":"","since":"1970-01-02T00:00:00Z"})");
}

TEST(Printers, ReachIntoResultsAndContainers) {
  const Result<std::vector<runtime::Event>> events =
      std::vector<runtime::Event>{{.type = runtime::EventType::warning, .reason = "Lost"}};
  EXPECT_THAT(PrintToString(events), HasSubstr(R"(type: warning, reason: "Lost")"));
}

TEST(Matchers, DescribeTheMatcherWithin) {
  EXPECT_EQ(
      ::testing::DescribeMatcher<Result<runtime::Requeue>>(IsOkAnd(runtime::Requeue::never())),
      "is ok, and its value is equal to Requeue{delay: none}");
  EXPECT_THAT(::testing::DescribeMatcher<Result<Lookup>>(IsPresentAnd(HasId("vm-7"))),
              AllOf(HasSubstr("is present, and the instance has id"), HasSubstr("vm-7")));
}

TEST(Printers, ShowNoCredential) {
  const Secret secret("hunter2");
  const Environment environment{.variables = {{"OS_PASSWORD", "hunter2"}}};
  const json::Object parameters{{"password", "hunter2"}};
  const std::vector<std::string> texts{
      PrintToString(ec2::Credentials{.secret_access_key = secret, .session_token = secret}),
      PrintToString(openstack::Config{.auth = openstack::PasswordAuth{.password = secret}}),
      PrintToString(kube::SecretObject{.data = {{"key", secret}}}),
      PrintToString(kube::ExecPlugin{.arguments = {"hunter2"}, .environment = environment}),
      PrintToString(broker::Creation{.parameters = parameters}),
      PrintToString(broker::Done{.credentials = {{"password", secret}}}),
      PrintToString(http::Url::parse("https://example.com/?token=hunter2"))};
  EXPECT_THAT(texts, Each(AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("-byte object")))));
  EXPECT_EQ(PrintToString(environment), "Environment{OS_PASSWORD: [redacted]}");
}

}  // namespace
}  // namespace davit::testing
