#pragma once

#include <davit/balancer/controllers.hpp>
#include <davit/kube/resources.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using kube::Service;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

/// Two Nodes, and the controller on a cloud where each change takes five seconds.
class Services : public ::testing::Test {
 protected:
  Services() {
    cloud.behaviour().balancer_time = 5s;
    add_node("a", "10.0.0.1");
    add_node("b", "10.0.0.2");
  }

  static kube::ObjectKey key(const std::string& name) { return {.name = name, .ns = "shop"}; }
  static Service manifest(const std::string& name, kube::StringMap annotations = {}) {
    return {.metadata = {.name = name, .ns = "shop", .annotations = std::move(annotations)},
            .spec = {.type = "LoadBalancer", .ports = {{.port = 80, .node_port = 30080}}}};
  }
  /// As `kubectl get -o yaml` and `kubectl create` would carry it over.
  static Service exported(const Service& service, const std::string& name) {
    auto copy = manifest(name, service.metadata.annotations);
    copy.metadata.finalizers = service.metadata.finalizers;
    copy.spec = service.spec;
    return copy;
  }

  void add_node(const std::string& name, const std::string& address) {
    server.add(NodeBuilder(name).address("InternalIP", address).build());
  }
  /// Gives the Service once it has an address.
  Service serve(const Service& service) {
    const auto& name = service.metadata.name;
    server.add(service);
    EXPECT_TRUE(harness.run_until([&] { return !address_of(name).empty(); }));
    harness.run_for(10s);
    return get(name);
  }
  void edit(const std::string& name, const std::function<void(Service&)>& change) {
    server.edit<Service>(key(name), change);
  }
  void annotate(const std::string& name, std::string_view annotation, const std::string& value) {
    edit(name, [&](Service& one) { one.metadata.annotations[std::string(annotation)] = value; });
  }
  /// As `kubectl replace` with the original file does.
  void replace(const std::string& name, const std::string& type = "LoadBalancer") {
    edit(name, [&](Service& service) {
      service.metadata.annotations.clear();
      service.metadata.finalizers.clear();
      service.spec.type = type;
    });
  }
  [[nodiscard]] bool is_deleted_within(const std::string& name, Duration limit) {
    server.remove(Service::resource, key(name));
    return harness.run_until([&] { return !server.find<Service>(key(name)); }, limit);
  }

  Service get(const std::string& name) {
    return server.find<Service>(key(name)).value_or(Service());
  }
  std::string address_of(const std::string& name) {
    const auto ingress = get(name).status.load_balancer.ingress;
    return ingress.empty() ? "" : ingress.front().ip;
  }
  std::string status_of(const std::string& name) {
    return json::write(
        server.find_json(Service::resource, key(name)).value_or(json::Object())["status"]);
  }
  std::vector<std::string> reasons_about(const std::string& name) {
    std::vector<std::string> reasons;
    for (const auto& event : harness.events_about(name)) reasons.push_back(event.reason);
    return reasons;
  }
  /// Of events, as well as of Services.
  int api_writes() { return server.count({.verb = "patch"}) + event_writes("create"); }
  int event_writes(const std::string& verb) {
    return server.count({.verb = verb, .resource = "events"});
  }
  std::ptrdiff_t calls_of(fake::Operation operation) {
    return std::ranges::count(cloud.calls(), operation, &fake::Call::operation);
  }
  std::size_t cloud_parts() {
    return cloud.load_balancers().size() + cloud.load_balancer_addresses().size();
  }

  Harness harness{[](runtime::Manager& manager, const Cloud& its_cloud) {
    balancer::add_service_controller(manager, its_cloud, {.cluster_name = "prod"});
  }};
  ApiServer& server = harness.server();
  fake::FakeProvider& cloud = harness.provider();
};

}  // namespace davit::testing
