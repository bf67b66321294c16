#pragma once

#include <deque>

#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>

#include "fixture.hpp"

namespace davit::testing {

/// Balancers through `LoadBalancerDriver` and the engine, as the controller runs them. Each test
/// must leave the project as `note_project` last saw it, once all its Services are removed.
class OnFakeOctavia : public OnFakeOpenStack {
 protected:
  using Strings = std::vector<std::string>;
  using Annotations = std::map<std::string, std::string>;
  using State = owned::Progress::State;

  struct Service {
    LoadBalancerSpec spec;
    owned::Record record;
    LoadBalancerStatus status;
    /// Of the last pass, as "reason: message".
    Strings warnings;
    bool ever_warned = false;

    void annotate(const std::string& name, const std::string& value) {
      spec.options["loadbalancer.openstack.org/" + name] = value;
    }
    [[nodiscard]] std::string address() const {
      return status.address ? status.address->to_string() : "";
    }
  };

  OnFakeOctavia() {
    using namespace std::chrono_literals;
    fake.options().request_latency = 10ms;
    fake.options().balancer_build_time = 5s;
    fake.options().balancer_update_time = 2s;
    fake.options().balancer_delete_time = 2s;
    config.load_balancer.keys = {{"subnet-id", subnet}, {"floating-network-id", external}};
    nodes = {add_node("node-1"), add_node("node-2")};
    restart();
  }

  void TearDown() override {
    fake.clear_faults();
    for (auto& one : services) EXPECT_THAT(remove(one), IsOk()) << one.spec.name;
    EXPECT_EQ(project(), before);
  }

  /// With the groups of each port.
  [[nodiscard]] Strings project() const {
    auto all = values("ports", "security_groups");
    for (const auto& one : fake.resources()) all.push_back(one.collection + " " + one.id);
    for (const auto* children : {"listeners", "pools", "members", "healthmonitors"}) {
      for (const auto& id : values(children, "id")) all.push_back(id);
    }
    return all;
  }
  void note_project() { before = project(); }

  /// Call it before any balancer is made.
  LoadBalancerMember add_node(const std::string& name) {
    const auto id = fake.add_server(name);
    LoadBalancerMember node{.name = name, .instance = server_id(id)};
    for (const auto& port : fake.items("ports")) {
      if (text_of(port, "device_id") != id) continue;
      const auto& fixed = port.at("fixed_ips").at(0).as_object();
      node.addresses.push_back(IpAddress::parse(text_of(fixed, "ip_address")).value());
    }
    note_project();
    return node;
  }

  Service& service(const std::string& name, const Annotations& annotations = {}, int port = 80) {
    const auto uid = fmt::format("uid-{}", services.size());
    auto& made = services.emplace_back(Service{.spec = {.cluster_name = "trial",
                                                        .namespace_name = "shop",
                                                        .name = name,
                                                        .uid = uid,
                                                        .ports = {{"TCP", port, 30000 + port}},
                                                        .members = nodes},
                                               .record = {.mark = {"cluster-1", uid}}});
    for (const auto& [key, value] : annotations) made.annotate(key, value);
    return made;
  }

  /// A new process, which has read `keys` on top of those before. An empty value unsets one.
  void restart(const Annotations& keys = {}) {
    for (const auto& [key, value] : keys) config.load_balancer.keys[key] = value;
    provider = value_of(openstack::make_provider(
        sim.context(), [this] { return config; }, fake.transport_factory()));
    cloud = Cloud(sim.context(), provider);
    engine = owned::Engine(cloud);
  }

  Task<owned::Progress> pass(Service& one) {
    const auto driver = std::make_shared<LoadBalancerDriver>(cloud, one.spec);
    auto progress = co_await engine.ensure(driver, one.record, owned::save_nowhere);
    one.warnings.clear();
    for (const auto& [reason, message] : driver->warnings()) {
      one.ever_warned = true;
      one.warnings.push_back(fmt::format("{}: {}", reason, message));
    }
    if (const auto& status = driver->status()) {
      one.status = *status;
      one.spec.published = {status->address ? one.address() : status->hostname};
      for (const auto& [key, value] : status->options) one.spec.options[key] = value;
    }
    co_return progress;
  }

  /// Passes until nothing is under way. A state other than done is `Code::failed_precondition`.
  Task<void> settle(Service& one) {
    for (int passes = 0; passes < 200; ++passes) {
      DAVIT_CO_TRY(const auto progress, co_await pass(one));
      if (!progress.retry_after) {
        co_return progress.done() ? ok() : fail(Code::failed_precondition, "{}", progress.message);
      }
      DAVIT_CO_CHECK(co_await sim.clock().sleep_for(*progress.retry_after));
    }
    co_return fail(Code::deadline_exceeded, "it never settles");
  }
  Result<void> ensure(Service& one) { return sim.run(settle(one)); }

  Task<void> leave(Service& one) {
    const auto driver = std::make_shared<LoadBalancerDriver>(cloud, one.spec);
    for (int passes = 0; passes < 200; ++passes) {
      DAVIT_CO_TRY(const auto progress,
                   co_await engine.ensure_removed(driver, one.record, owned::save_nowhere));
      if (progress.done()) co_return ok();
      DAVIT_CO_CHECK(co_await sim.clock().sleep_for(progress.retry_after.value_or(Duration())));
    }
    co_return fail(Code::deadline_exceeded, "it never ends");
  }
  Result<void> remove(Service& one) { return sim.run(leave(one)); }

  /// Runs `work` for each at once, and expects it to succeed.
  void together(Task<void> (OnFakeOctavia::*work)(Service&), const std::vector<Service*>& some) {
    std::vector<Task<void>> tasks;
    for (auto* one : some) tasks.push_back((this->*work)(*one));
    EXPECT_THAT(sim.run(run_all(std::move(tasks))), IsOk());
  }
  void ensure_together(const std::vector<Service*>& some) {
    together(&OnFakeOctavia::settle, some);
  }
  void remove_together(const std::vector<Service*>& some) { together(&OnFakeOctavia::leave, some); }

  /// A string as it is, and anything else as JSON.
  static std::string text_of(const json::Object& item, std::string_view field) {
    const auto* value = item.if_contains(field);
    if (value == nullptr) return "null";
    return value->is_string() ? std::string(value->get_string()) : json::write(*value);
  }
  /// In the order of creation.
  [[nodiscard]] Strings values(const std::string& collection, std::string_view field) const {
    Strings all;
    for (const auto& item : fake.items(collection)) all.push_back(text_of(item, field));
    return all;
  }
  [[nodiscard]] std::string only(const std::string& collection, std::string_view field) const {
    return text::join(values(collection, field), " and ");
  }

  /// Acts as another user, waits for the change to end, and gives the reply's one member.
  json::Object by_hand(std::string_view method, const std::string& path,
                       std::string_view body = "{}") {
    const bool is_neutron = path.starts_with("floatingips") || path.starts_with("ports") ||
                            path.starts_with("security-group");
    const auto* root = is_neutron ? "/network/v2.0/" : "/load-balancer/v2/lbaas/";
    const auto reply = fake.call(method, root + path, parse_object(body));
    EXPECT_LT(reply.status, 300) << path << ": " << reply.body;
    sim.run_for(std::chrono::seconds(10));
    if (reply.status >= 300 || !reply.body.starts_with('{')) return {};
    return parse_object(reply.body).begin()->value().as_object();
  }

  /// Gives its address.
  std::string add_floating_ip(const std::string& description, const std::string& port = "") {
    json::Object address{{"floating_network_id", external}, {"description", description}};
    if (!port.empty()) address["port_id"] = port;
    const auto body = fmt::format(R"({{"floatingip": {}}})", json::write(address));
    return text_of(by_hand("POST", "floatingips", body), "floating_ip_address");
  }

  /// Makes what upstream would for a Service of one TCP port, and leaves the Service as it does.
  /// The older layout has no tags, no source ranges and no annotation.
  void run_upstream(Service& one, bool older_layout = false, std::string name = "") {
    const auto& spec = one.spec;
    if (name.empty()) name = fmt::format("kube_service_{}_shop_{}", spec.cluster_name, spec.name);
    json::Array members;
    for (const auto& node : spec.members) {
      members.push_back({{"name", node.name},
                         {"address", node.addresses.front().to_string()},
                         {"protocol_port", spec.ports.front().member_port},
                         {"subnet_id", subnet}});
    }
    const auto tags = older_layout ? "" : fmt::format(R"("tags": ["{}"],)", name);
    const auto about = fmt::format("Kubernetes external service shop/{} from cluster {}", spec.name,
                                   spec.cluster_name);
    const auto made =
        by_hand("POST", "loadbalancers",
                fmt::format(R"({{"loadbalancer": {{"name": "{0}", {1} "description": "{2}",
          "vip_subnet_id": "{3}", "listeners": [{{"name": "listener_0_{0}", {1} {4}
          "protocol": "TCP", "protocol_port": {5}, "default_pool": {{"name": "pool_0_{0}",
          "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": {6}}}}}]}}}})",
                            name, tags, about, subnet,
                            older_layout ? "" : R"("allowed_cidrs": ["0.0.0.0/0"],)",
                            spec.ports.front().port, json::write(members)));
    one.status.id = text_of(made, "id");
    one.spec.published = {
        add_floating_ip("Floating IP for " + about, text_of(made, "vip_port_id"))};
    one.record.recovered = true;
    if (!older_layout) one.annotate("load-balancer-id", one.status.id);
  }

  MarkedParts marked_parts() { return value_of(sim.run(balancers().list_load_balancer_parts({}))); }
  LoadBalancers& balancers() { return dynamic_cast<LoadBalancers&>(*provider); }

  const std::string subnet{FakeOpenStack::private_subnet};
  const std::string external{FakeOpenStack::public_network};
  owned::Engine engine{cloud};
  std::vector<LoadBalancerMember> nodes;
  std::deque<Service> services;
  Strings before;
};

}  // namespace davit::testing
