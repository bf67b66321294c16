#include <davit/broker/connect.hpp>
#include <davit/cloud/blocking_cloud.hpp>
#include <davit/drain/drain.hpp>
#include <davit/ec2/credentials.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/kube/pod.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/machine/names.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>
#include <davit/openstack/provider.hpp>
#include <davit/service/controllers.hpp>
#include <davit/testing/conformance.hpp>
#include <davit/testing/mocks.hpp>
#include <davit/update/agent.hpp>
#include <davit/update/controllers.hpp>
#include <davit/update/rollout.hpp>

#include "provider.hpp"
#include "sandbox.hpp"

namespace consumer {
namespace {

using namespace davit::testing;
using kube::Node;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StrictMock;

const kube::ObjectKey play{.name = "play", .ns = "default"};

void add_object(ApiServer& server, const kube::Resource& resource, std::string_view spec) {
  const auto document = json::Document::parse(spec).value();
  json::Object object;
  object["metadata"] = kube::ObjectMeta{.name = play.name, .ns = play.ns}.to_json();
  object["spec"] = document.root().to_value();
  server.install(resource);
  server.add_json(resource, object);
}

TEST(OwnProvider, Conforms) {
  const auto entry = toy_entry();
  expect_conformance(
      {.make = [&](const Context& context) { return entry.make({.context = context}); },
       .spec = {.image = "linux", .machine_type = "small", .zone = "a"},
       .capabilities = entry.capabilities});
}

TEST(OwnProvider, ServesCodeWithoutCoroutines) {
  const auto cloud = BlockingCloud::open(toy_entry(), {.options = {.attempts = 1}}).value();
  const auto web = InstanceIdentifier::parse("toy:///toy-1").value();
  EXPECT_THAT(cloud.scope(), IsOkAnd(Scope::parse("north/toys").value()));
  EXPECT_THAT(cloud.stop(web), IsOk());
  EXPECT_THAT(cloud.find(web), IsPresentAnd(HasId("toy-1")));
  EXPECT_EQ(cloud.find_by_name("web").value().value().state(), InstanceState::stopped);
  EXPECT_THAT(cloud.find(InstanceIdentifier::parse("aws:///a/i-1").value()), IsNotMine());

  const Ownership ownership{.mark = {.cluster = "c", .owner = "o"}};
  InstanceSpec spec{.name = "db", .image = "linux", .machine_type = "small"};
  EXPECT_THAT(cloud.create(spec, ownership), IsPending());
  EXPECT_THAT(cloud.list(), IsOkAnd(SizeIs(2)));
  spec.key_pair = "admin";
  EXPECT_THAT(cloud.create(spec, ownership), FailsWith(Code::invalid_argument, "key_pair"));
  EXPECT_THAT(cloud.destroy(web), IsOk());
  EXPECT_THAT(cloud.find_directly(web), IsAbsent());
}

TEST(OwnController, MakesOneInstanceThroughFaultsAndLeavesNone) {
  Harness harness(add_sandbox_controller);
  add_object(harness.server(), Sandbox::resource, "{}");
  harness.provider().behaviour().latency = 50ms;
  harness.provider().inject(
      {.operation = fake::Operation::create, .kind = fake::Fault::Kind::fail_after_effect});
  harness.server().inject({.match = {.verb = "patch"}, .status = 409, .times = 2});
  harness.run_for(1min);
  harness.restart();
  harness.run_until_idle();

  const auto sandbox = harness.server().find<Sandbox>({play.name, play.ns}).value();
  EXPECT_THAT(sandbox, HasFinalizer(Sandbox::finalizer));
  EXPECT_TRUE(sandbox.conditions.is_true("Ready"));
  EXPECT_THAT(harness.provider().instances(), SizeIs(1));
  EXPECT_THAT(harness.events_about(play.name), Contains(IsNormalEvent("Created")));
  EXPECT_THAT(harness.simulation().metrics(), HasSubstr("consumer_sandboxes_total"));

  harness.server().remove(Sandbox::resource, play);
  harness.run_for(5min);
  EXPECT_THAT(harness.server().list<Sandbox>(), IsEmpty());
  EXPECT_THAT(harness.provider().instances(), IsEmpty());
}

Task<Creation> create_marked(InstanceSpec spec, OwnerMark mark) {
  co_return InstanceBuilder("vm-7").named(spec.name).internal_ip("10.0.0.7").owned_by(mark).build();
}

TEST(OwnController, TakesOneStepOnMocks) {
  const auto provider = std::make_shared<::testing::NiceMock<MockFullProvider>>();
  const auto events = std::make_shared<StrictMock<MockEventRecorder>>();
  ON_CALL(*provider, list).WillByDefault(CoReturn(std::vector<InstanceStatus>()));
  EXPECT_CALL(*provider, create(Field(&InstanceSpec::name, "play"), ::testing::_))
      .WillOnce(CoFail(Code::quota_exceeded))
      .WillOnce(create_marked);
  EXPECT_CALL(*events, record(IsNormalEvent("Created")));
  Harness harness;
  harness.use_provider(provider);
  add_object(harness.server(), Sandbox::resource, "{}");
  SandboxReconciler reconciler(harness.manager(), harness.cloud(), events);

  EXPECT_THAT(harness.step(reconciler, play), FailsWith(Code::quota_exceeded));
  EXPECT_THAT(harness.step(reconciler, play), IsOkAnd(Requeue::never()));
  EXPECT_EQ(harness.server().list<Sandbox>().at(0).address, "10.0.0.7");
}

TEST(Runtime, DrivesAReconcilerAndTimesAProviderOut) {
  const auto reconciler = std::make_shared<MockReconciler>();
  EXPECT_CALL(*reconciler, reconcile(kube::ObjectKey{.name = "web"}))
      .WillOnce(CoReturn(Requeue::after(1s)))
      .WillOnce(CoReturn(Requeue::never()));
  Harness harness([&](runtime::Manager& manager, const Cloud& /*cloud*/) {
    runtime::Controller controller(manager.context(), "mock", reconciler);
    controller.watch(manager.cache<Node>(),
                     [](const Node* before, const Node* /*after*/) { return before == nullptr; });
    manager.add(controller);
  });
  harness.server().add(NodeBuilder("web").ready().build());
  harness.run_for(1min);

  Simulation sim;
  const auto provider = std::make_shared<MockProvider>();
  EXPECT_CALL(*provider, find(HasId("vm-7"))).WillOnce(CoHang());
  Cloud cloud(sim.context(), provider, {.request_timeout = 5s, .attempts = 1});
  EXPECT_THAT(sim.run(cloud.find_directly({.id = "vm-7"})), FailsWith(Code::deadline_exceeded));
}

TEST(Controllers, InitializeAndDrainANode) {
  Harness harness([](runtime::Manager& manager, const Cloud& cloud) {
    node::add_init_controller(manager, cloud);
  });
  const auto instance = harness.provider().add_instance("web");
  harness.server().add(NodeBuilder("web").uninitialized().ready().build());
  harness.server().add(kube::Pod{.metadata = {.name = "app", .ns = "default"},
                                 .spec = {.node_name = "web"},
                                 .status = {.phase = "Running"}});
  harness.run_until_idle();

  const auto web = harness.server().find<Node>({"web"}).value();
  EXPECT_THAT(web, AllOf(Not(HasTaint(node::uninitialized_taint)),
                         HasLabel(node::zone_label, instance.fields().zone),
                         HasAnnotation(node::scope_annotation, default_scope().to_string())));
  const auto report = harness.simulation().run(drain::drain_once(harness.server().client(), web));
  EXPECT_FALSE(report.value().done());
  EXPECT_THAT(report->describe(), HasSubstr("app"));
}

TEST(Controllers, MakeAMachineThatIsNoOrphan) {
  Harness harness([](runtime::Manager& manager, const Cloud& cloud) {
    machine::add_machine_controller(manager, cloud, {.poll_period = 1s});
    machine::add_cluster_controller(manager, cloud);
  });
  add_object(harness.server(), machine::cluster_resource, R"({"primaryNetwork": "main"})");
  add_object(harness.server(), machine::machine_resource,
             R"({"clusterName": "play", "instance": {"image": "linux", "flavor": "small"}})");
  harness.run_for(1min);

  EXPECT_THAT(harness.provider().instances(), SizeIs(1));
  EXPECT_THAT(harness.simulation().run(machine::find_unowned(harness.server().client(),
                                                             harness.cloud(), {.min_age = 0s})),
              IsOkAnd(IsEmpty()));
}

/// Implements the interface, as a user with a protocol of their own would.
class RelayBroker final : public broker::Broker {
 public:
  explicit RelayBroker(std::shared_ptr<Broker> next) : next_(std::move(next)) {}

  Task<broker::Catalog> catalog() override { return next_->catalog(); }
  Task<broker::Reply> provision(broker::Creation what) override { return next_->provision(what); }
  Task<broker::Reply> update(broker::Change what) override { return next_->update(what); }
  Task<broker::Reply> deprovision(broker::Subject what) override {
    return next_->deprovision(what);
  }
  Task<broker::Reply> bind(broker::Creation what) override { return next_->bind(what); }
  Task<broker::Reply> unbind(broker::Subject what) override { return next_->unbind(what); }
  Task<broker::Reply> fetch_binding(broker::Subject what) override {
    return next_->fetch_binding(what);
  }
  Task<broker::Progress> last_operation(broker::Subject what, std::string operation) override {
    return next_->last_operation(what, operation);
  }

 private:
  std::shared_ptr<Broker> next_;
};

TEST(Controllers, ProvisionThroughAnOwnBroker) {
  service::Options options;
  Harness harness([&](runtime::Manager& manager, const Cloud& /*cloud*/) {
    service::add_controllers(manager, options);
  });
  const FakeBroker fake(harness.simulation().context(), {.operation_time = 5s});
  options.connect = [fake](const broker::Endpoint& endpoint) {
    return std::make_shared<RelayBroker>(fake.connect(endpoint).value());
  };
  add_object(harness.server(), service::broker_resource, R"({"url": "https://broker.test"})");
  add_object(harness.server(), service::instance_resource,
             R"({"brokerName": "play", "className": "database", "planName": "small"})");
  add_object(harness.server(), service::binding_resource, R"({"instanceName": "play"})");
  harness.run_for(2min);
  EXPECT_THAT(fake.bindings(), SizeIs(1));
  EXPECT_EQ(fake.count(BrokerVerb::provision), 1);

  MockBroker mock;
  EXPECT_CALL(mock, deprovision).WillOnce(CoReturn(broker::Accepted{.operation = "7"}));
  const auto reply = harness.simulation().run(mock.deprovision({.instance_id = "db"}));
  EXPECT_EQ(std::get<broker::Accepted>(reply.value()).operation, "7");
}

class InstantUpdater final : public update::Updater {
 public:
  Task<update::Versions> check() override {
    co_return update::Versions{.current = running_, .available = "2", .boot_id = running_};
  }
  Task<void> stage(std::string /*version*/) override { co_return ok(); }
  Task<void> reboot(std::string version) override {
    running_ = version;
    co_return ok();
  }
  Task<void> health() override { co_return ok(); }

 private:
  std::string running_ = "1";
};

TEST(Controllers, UpdateANodeThroughAnOwnUpdater) {
  Harness harness([](runtime::Manager& manager, const Cloud& /*cloud*/) {
    update::add_controllers(manager, {.label = "example.com/update"});
  });
  auto& server = harness.server();
  server.install(update::shadow_resource);
  server.install(update::rollout_resource);
  for (const auto* name : {"behind", "current"}) {
    server.add(NodeBuilder(name).ready().label("example.com/update", "yes").build());
  }
  const auto idle = std::make_shared<::testing::NiceMock<MockUpdater>>();
  EXPECT_CALL(*idle, reboot).Times(0);
  const update::Agent one(server.client(), std::make_shared<InstantUpdater>(),
                          {.node_name = "behind"});
  const update::Agent other(server.client(), idle, {.node_name = "current"});
  const auto first = harness.simulation().start(one.run());
  const auto second = harness.simulation().start(other.run());
  harness.run_for(5min);

  EXPECT_THAT(harness.simulation().run(update::read_progress(server.client())).value().nodes,
              ElementsAre(Field(&update::NodeProgress::current_version, "2"),
                          Field(&update::NodeProgress::current_version, "1")));
}

TEST(BuiltInProviders, OpenStackLogsInThroughAScriptedTransport) {
  Simulation sim;
  ScriptedTransport keystone(sim.context());
  keystone.on("*", "/v3/auth/tokens").after(1s).reply(401, "{}");
  const openstack::Config config{
      .auth_url = "https://keystone.test/v3",
      .auth = openstack::ApplicationCredentialAuth{.id = "id", .secret = Secret("hidden")},
      .region = "RegionOne"};
  const auto provider =
      openstack::make_provider(sim.context(), [&] { return config; }, keystone.factory()).value();

  EXPECT_THAT(sim.run(provider->scope()), FailsWith(Code::unauthenticated));
  EXPECT_THAT(keystone.requests().back().body, HasSubstr("hidden"));
}

class FixedKeys final : public ec2::CredentialSource {
 public:
  Task<ec2::Credentials> fetch() override {
    co_return ec2::Credentials{.access_key_id = "OWNKEY", .secret_access_key = Secret("hidden")};
  }
};

class RelayTransport final : public http::Transport {
 public:
  explicit RelayTransport(Transport& next) : next_(next) {}
  Task<http::Response> send(http::Request request) override { return next_.send(request); }

 private:
  Transport& next_;
};

TEST(BuiltInProviders, Ec2SignsWithOwnCredentialsOnAnOwnTransport) {
  Simulation sim;
  MockTransport network;
  const auto is_signed = ::testing::Truly([](const http::Request& request) {
    return request.headers.get("Authorization").value_or("").contains("OWNKEY");
  });
  EXPECT_CALL(network, send(is_signed)).WillOnce(CoFail(Code::unreachable));
  const auto provider = ec2::make_provider(
      sim.context(), {.region = "us-east-1"}, std::make_shared<FixedKeys>(),
      [&](const Context& /*context*/, const http::TransportOptions& /*options*/) {
        return std::make_shared<RelayTransport>(network);
      });

  EXPECT_THAT(sim.run(provider.value()->scope()), FailsWith(Code::unreachable));
}

}  // namespace
}  // namespace consumer
