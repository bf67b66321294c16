#include "lifecycle.hpp"

#include <algorithm>

#include <davit/core/file.hpp>

namespace davit::testing {
namespace {

Task<http::Response> serve_unless_stalled(LoopbackBroker* broker, Clock* clock,
                                          http::Request request) {
  const auto line = request.method + " " + request.url;
  while (!broker->stalled.empty() && line.contains(broker->stalled)) {
    DAVIT_CO_CHECK(co_await clock->sleep_for(std::chrono::milliseconds(50)));
  }
  const auto handler = broker->fake.handler();
  co_return co_await handler(std::move(request));
}

json::View condition_in(json::View object, std::string_view type) {
  for (const auto& one : object["status"]["conditions"].items()) {
    if (one["type"].as_string() == type) return one;
  }
  return {};
}

}  // namespace

LoopbackBroker::LoopbackBroker(EventLoop& loop)
    : fake(loop.context()),
      server(http::Server::listen(loop.context(), {},
                                  std::bind_front(serve_unless_stalled, this, &loop.clock()))
                 .value()),
      serving(loop.start(server->run())) {}

void Lifecycle::TearDown() {
  if (!HasFailure()) return RealSite::TearDown();
  if (manager) ADD_FAILURE() << manager->output();
  manager.reset();
  // Even the CRDs may be gone, so the next test gets a new cluster.
  TearDownTestSuite();
  SetUpTestSuite();
  run_to_end(command({"orphans", "--delete", "--min-age=0", "--cluster-id", cluster_id}));
}

std::string Lifecycle::cluster_yaml() { return "---\n" + read_file(example("cluster")).value(); }

std::string Lifecycle::machine_yaml(std::string_view name) {
  return fmt::format(R"(---
apiVersion: davit.dev/v1alpha1
kind: Machine
metadata: {{name: {}}}
spec:
  clusterName: example
  instance: {{image: tiny, flavor: m1.tiny, rootVolume: {{sizeGiB: 1}}, floatingIP: {{pool: public}}}}
)",
                     name);
}

std::string Lifecycle::instance_yaml(std::string_view name, std::string_view broker) {
  return fmt::format(R"(---
apiVersion: davit.dev/v1alpha1
kind: ServiceInstance
metadata: {{name: {}}}
spec: {{brokerName: {}, className: database, planName: small}}
)",
                     name, broker);
}

std::string Lifecycle::service_yaml(const std::string& name) {
  const auto& broker = brokers.try_emplace(name, loop).first->second;
  return instance_yaml(name, name) + fmt::format(R"(---
apiVersion: v1
kind: Secret
metadata: {{name: {0}-login}}
stringData: {{token: change-me}}
---
apiVersion: davit.dev/v1alpha1
kind: ServiceBroker
metadata: {{name: {0}}}
spec: {{url: "{1}", auth: {{type: Bearer, secretName: {0}-login}}}}
---
apiVersion: davit.dev/v1alpha1
kind: ServiceBinding
metadata: {{name: {0}}}
spec: {{instanceName: {0}}}
)",
                                                 name, broker.server->url());
}

void Lifecycle::annotate_all(const std::string& annotation, KubeBed& bed) {
  bed.kubectl({"annotate", owners, "--all", "--all-namespaces", annotation});
}

std::string Lifecycle::back_up() {
  return kube->kubectl(
      {"get", fmt::format("servicebrokers,{}", owners), "--all-namespaces", "-o", "yaml"});
}

ProcessOptions Lifecycle::manager_command(const std::string& config, const Words& flags) const {
  Words words{"manager",
              "--kubeconfig=" + config,
              "--cloud-provider=openstack",
              "--controllers=machine,cloud-cluster,service-broker",
              "--secure-port=0",
              "--leader-elect=false",
              "--machine-poll-period=1s",
              "--machine-retry-period=1s",
              "--broker-poll-period=200ms"};
  words.insert(words.end(), flags.begin(), flags.end());
  return davit_command(words, openstack.environment());
}

::testing::AssertionResult Lifecycle::bring_up(const std::string& yaml) {
  run_manager();
  apply(yaml);
  adopt_cluster("cloudcluster/example");
  return all_become("Ready");
}

Lifecycle::Summary Lifecycle::summarize(const Describe& describe, KubeBed& bed) {
  const auto list = json::Document::parse(bed.kubectl({"get", owners, "-o", "json"})).value();
  Summary summary;
  for (const auto& object : list.root()["items"].items()) {
    summary[object["kind"].text() + "/" + object["metadata"]["name"].text()] = describe(object);
  }
  return summary;
}

std::string Lifecycle::state_of(json::View object) {
  if (const auto held = condition_in(object, "Held"); held.exists()) return held["reason"].text();
  // No Node joins, so a Machine is never Ready as a whole.
  const auto ready =
      condition_in(object, object["kind"].as_string() == "Machine" ? "InstanceReady" : "Ready");
  if (ready["status"].as_string() == "True") return "Ready";
  return ready["reason"].text() + ": " + ready["message"].text();
}

std::string Lifecycle::id_of(json::View object) {
  const auto status = object["status"];
  return object["spec"]["providerID"].text() + status["bastion"]["providerID"].text() +
         status["id"].text();
}

::testing::AssertionResult Lifecycle::all_become(std::string_view state, KubeBed& bed) {
  Summary states;
  const bool reached = eventually([&] {
    states = summarize(state_of, bed);
    return !states.empty() &&
           std::ranges::all_of(states, [&](const auto& one) { return one.second == state; });
  });
  return ::testing::AssertionResult(reached) << ::testing::PrintToString(states);
}

::testing::AssertionResult Lifecycle::all_go(KubeBed& bed) {
  std::string left;
  const bool gone = eventually([&] {
    // This fails for a kind whose CRD has gone, and still lists the others.
    left = bed.try_kubectl({"get", "davit", "--no-headers"}).output;
    return left.empty();
  });
  return ::testing::AssertionResult(gone) << left;
}

void Lifecycle::delete_everything(KubeBed& bed) {
  // Otherwise the bastion would wait until the Machines are gone.
  bed.kubectl(
      {"patch", "cloudcluster/example", "--type=merge", "-p", R"({"spec": {"bastion": null}})"});
  bed.kubectl({"delete", "davit,secrets", "--all", "--wait=false"});
  EXPECT_TRUE(all_go(bed));
  EXPECT_THAT(outside(), ::testing::IsEmpty());
}

std::set<std::string> Lifecycle::outside() {
  auto found = inventory();
  for (const auto& [name, broker] : brokers) {
    for (const auto& one : broker.fake.instances()) {
      found.insert(fmt::format("{} instance {}", name, one.subject.instance_id));
    }
    for (const auto& one : broker.fake.bindings()) {
      found.insert(fmt::format("{} binding {}", name, json::write(one.credentials)));
    }
  }
  return found;
}

int Lifecycle::broker_deletions() const {
  int count = 0;
  for (const auto& [name, broker] : brokers) {
    count += broker.fake.count(BrokerVerb::deprovision) + broker.fake.count(BrokerVerb::unbind);
  }
  return count;
}

}  // namespace davit::testing
