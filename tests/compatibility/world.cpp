#include "world.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <stdexcept>

#include <davit/balancer/controllers.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/resources.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>
#include <davit/pool/controllers.hpp>
#include <davit/route/controller.hpp>
#include <davit/service/controllers.hpp>
#include <davit/update/agent.hpp>
#include <davit/update/controllers.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

constexpr std::array stored_resources{
    kube::namespace_resource,     kube::Node::resource,        kube::Pod::resource,
    kube::SecretObject::resource, kube::Service::resource,     kube::lease_resource,
    machine::cluster_resource,    machine::machine_resource,   pool::deployment_resource,
    pool::set_resource,           pool::health_check_resource, service::broker_resource,
    service::instance_resource,   service::binding_resource,   update::rollout_resource,
    update::shadow_resource};
/// Each comes after what it is a part of.
constexpr std::array cloud_collections{"servers",     "ports",           "volumes",
                                       "floatingips", "security-groups", "security-group-rules",
                                       "routers",     "loadbalancers",   "listeners",
                                       "pools",       "members",         "healthmonitors"};
constexpr std::string_view broker_login = "Bearer sesame";

bool is_custom(const kube::Resource& resource) { return resource.group == "davit.dev"; }

/// What users create and delete to get something outside the cluster.
bool is_users(const kube::Resource& resource) {
  return is_custom(resource) || resource == kube::Service::resource;
}

json::Document as_document(const json::Value& value) {
  return json::Document::parse(json::write(value)).value();
}

/// The Lease by which the update controller remembers a rollout. It elects nobody.
bool is_update_history(json::View object) {
  return object["metadata"]["name"].text() == "davit-node-updates";
}

/// The security groups that every world has, and their rules.
bool is_scenery(const FakeOpenStack& cloud, const json::Object& item) {
  const auto* group_id = item.if_contains("security_group_id");
  return std::ranges::any_of(cloud.items("security-groups"), [&](const json::Object& group) {
    return group.at("id") == (group_id != nullptr ? *group_id : item.at("id")) &&
           (group.at("name") == "default" || group.at("name") == "ssh");
  });
}

/// With every feature that leaves something in the cloud.
openstack::Config config_for(const FakeOpenStack& cloud) {
  auto config = cloud.config();
  config.load_balancer.keys = {{"create-monitor", "true"}, {"manage-security-groups", "true"}};
  for (const auto& router : cloud.items("routers")) config.router_id = router.at("id").as_string();
  return config;
}

/// Its name, and what users and other controllers go by.
std::string summary_of(json::View object) {
  auto line = fmt::format("{} {}:", object["kind"].text(), object["metadata"]["name"].text());
  for (const auto condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == "Ready") line += " Ready=" + condition["status"].text();
  }
  for (const auto taint : object["spec"]["taints"].items()) line += " " + taint["key"].text();
  for (const auto& key : object["data"].members()) line += fmt::format(" {}", key.first);
  if (object["status"]["loadBalancer"]["ingress"].exists()) line += " published";
  if (object["spec"]["unschedulable"].exists()) line += " cordoned";
  if (object["status"]["blocked"].exists())
    line += " " + object["status"]["blocked"]["reason"].text();
  if (object["metadata"]["deletionTimestamp"].exists()) line += " deleting";
  return line;
}

}  // namespace

/// Lets a loaded object keep its UID, which statuses and digests refer to.
class World::PresetRandom final : public Random {
 public:
  explicit PresetRandom(std::shared_ptr<Random> otherwise) : otherwise_(std::move(otherwise)) {}

  /// The inverse of `Random::uuid`.
  void preset_uuid(const std::string& uuid) {
    const auto field = [&](std::size_t at, std::size_t digits) -> std::uint64_t {
      return std::stoull(uuid.substr(at, digits), nullptr, 16);
    };
    preset_ = {field(0, 8) << 32U | field(9, 4) << 16U | field(15, 3),
               field(19, 4) << 50U | field(24, 12)};
  }

  std::uint64_t next() override {
    if (preset_.empty()) return otherwise_->next();
    const auto number = preset_.front();
    preset_.pop_front();
    return number;
  }

 private:
  std::shared_ptr<Random> otherwise_;
  std::deque<std::uint64_t> preset_;
};

class World::HostUpdater final : public update::Updater {
 public:
  HostUpdater(Clock& clock, Host& host) : clock_(clock), host_(host) {}

  Task<update::Versions> check() override {
    co_return update::Versions{
        .current = host_.current, .available = "2", .boot_id = std::to_string(host_.boots)};
  }

  Task<void> stage(std::string version) override {
    if (version == "broken") co_return fail(Code::failed_precondition, "no such package");
    co_return co_await clock_.sleep_for(10s);
  }

  Task<void> reboot(std::string version) override {
    if (!host_.booting.empty()) ++host_.boots;  // So that a second order shows in the outcome.
    host_.booting = std::move(version);
    host_.reboot_began = clock_.now();
    co_return ok();
  }

  Task<void> health() override { return clock_.sleep_for(10s); }

 private:
  Clock& clock_;
  Host& host_;
};

World::World(std::uint64_t seed)
    : sim(seed),
      uids_(std::make_shared<PresetRandom>(sim.context().random)),
      server([this] {
        auto context = sim.context();
        context.random = uids_;
        return context;
      }()),
      cloud(sim.context()),
      broker(sim.context(), {.operation_time = 10s, .authorization = std::string(broker_login)}) {
  for (const auto& resource : stored_resources) {
    if (is_custom(resource)) server.install(resource);
  }
  // The samples of release 0.1 name the image and the network by these ids.
  auto image = cloud.items("images").front();
  cloud.remove("images", std::string(image["id"].as_string()));
  image["id"] = "40000000-0000-4000-8000-000000000003";
  cloud.add("images", image);
  const std::string network = "40000000-0000-4000-8000-000000000004";
  cloud.add_network(network, "admin");
  cloud.add("subnets", {{"name", "admin-v4"}, {"network_id", network}});
  cloud.add("security-groups", {{"name", "ssh"}});
  cloud.add("os-server-groups", {{"name", "spread"}});
  cloud.add("types", {{"id", "ssd"}, {"name", "ssd"}});
  cloud.add("os-keypairs", {{"id", "admin"}, {"keypair", json::Object{{"name", "admin"}}}});
  cloud.add("os-availability-zone", {{"id", "az1"}, {"zoneName", "az1"}});
  server.set_latency(100ms);
  cloud.options().volume_build_time = 10s;
  cloud.options().balancer_build_time = 10s;
  cloud.options().balancer_delete_time = 10s;
  cloud.options().request_latency = 200ms;
}

World::~World() = default;

const kube::Resource& World::resource_of(std::string_view kind) {
  const auto* found = std::ranges::find(stored_resources, kind, &kube::Resource::kind);
  if (found == stored_resources.end()) throw std::runtime_error(fmt::format("kind {}", kind));
  return *found;
}

kube::ObjectKey World::key_of(json::View object) {
  return {.name = object["metadata"]["name"].text(), .ns = object["metadata"]["namespace"].text()};
}

json::Object World::save() const {
  json::Object sample{{"time", format_timestamp_micros(sim.clock().wall_now())}};
  if (!cloud_name.empty()) sample["cloudName"] = cloud_name;
  const auto append = [&](std::string_view list, json::Object item) {
    sample.emplace(list, json::Array()).first->value().as_array().emplace_back(std::move(item));
  };
  for (const auto& resource : stored_resources) {
    for (auto& object : server.list_json(resource)) append("objects", std::move(object));
  }
  for (const auto* collection : cloud_collections) {
    const bool of_groups = std::string_view(collection).starts_with("security-group");
    for (auto& item : cloud.items(collection)) {
      if (!of_groups || !is_scenery(cloud, item)) append(collection, std::move(item));
    }
  }
  for (const auto& call : broker.calls()) {
    if (call.request.method == "GET") continue;
    const auto sent = sim.clock().wall_now() - (sim.clock().now() - call.time);
    append("brokerRequests", {{"time", format_timestamp_micros(sent)},
                              {"method", call.request.method},
                              {"url", call.request.url},
                              {"body", call.request.body}});
  }
  for (const auto& [name, host] : hosts_) {
    append("hosts", {{"name", name},
                     {"current", host.current},
                     {"booting", host.booting},
                     {"boots", host.boots}});
  }
  return sample;
}

void World::load(json::View sample, bool as_backup) {
  cloud_name = sample["cloudName"].text();
  load_broker(sample["brokerRequests"]);
  advance_to(sample["time"]);
  load_cloud(sample);
  for (const auto object : sample["objects"].items()) load_object(object, as_backup);
  for (const auto host : sample["hosts"].items()) {
    hosts_[host["name"].text()] = {.current = host["current"].text(),
                                   .booting = host["booting"].text(),
                                   .boots = host["boots"].as_int().value_or(0),
                                   .reboot_began = sim.clock().now()};
  }
}

void World::advance_to(json::View timestamp) {
  sim.run_for(parse_timestamp(timestamp.text()).value() - sim.clock().wall_now());
}

void World::load_broker(json::View requests) {
  for (const auto saved : requests.items()) {
    advance_to(saved["time"]);
    http::Request request{
        .method = saved["method"].text(), .url = saved["url"].text(), .body = saved["body"].text()};
    request.headers.set("Authorization", std::string(broker_login));
    request.headers.set("X-Broker-API-Version", "2.17");
    request.headers.set("Content-Type", "application/json");
    const auto reply = sim.run(broker.handler()(request)).value();
    if (reply.status >= 300) throw std::runtime_error("the broker refuses: " + reply.body);
  }
}

void World::load_cloud(json::View sample) {
  // The fake counts its ids up, and must not give a saved one again.
  for (int spent = 0; spent < 30; ++spent) {
    cloud.remove_server(cloud.add_server("spent"));
    cloud.add("spent", json::Object());
    const auto group = cloud.call("POST", "/network/v2.0/security-groups",
                                  {{"security_group", json::Object{{"name", "spent"}}}});
    const auto made = json::Document::parse(group.body).value();
    cloud.remove("security-groups", made.root()["security_group"]["id"].text());
  }
  for (const std::string collection : cloud_collections) {
    for (const auto item : sample[collection].items()) load_item(collection, item, sample);
  }
  // The fake finishes only what it has begun itself.
  for (const auto item : sample["loadbalancers"].items()) {
    if (item["provisioning_status"].text() == "PENDING_DELETE") {
      cloud.remove("loadbalancers", item["id"].text());
    } else {
      cloud.set_balancer_status(item["id"].text(), "ACTIVE");
    }
  }
}

void World::load_item(const std::string& collection, json::View item, json::View sample) {
  const auto is_novas = [](json::View port) {
    return port["name"].text().empty() && port["device_owner"].text().starts_with("compute:");
  };
  auto saved = item.to_value().as_object();
  if (collection == "servers") {
    json::Array ports;
    for (const auto port : sample["ports"].items()) {
      if (is_novas(port) && port["device_id"].text() == item["id"].text()) {
        ports.push_back(port.to_value());
      }
    }
    cloud.add_raw_server(std::move(saved), ports);
  } else if (collection == "ports") {
    if (!is_novas(item)) cloud.add_port(saved);
  } else {
    if (item["status"].text() == "creating") saved["status"] = "available";
    cloud.add(collection, std::move(saved));
  }
}

void World::load_object(json::View saved, bool as_backup) {
  const auto& resource = resource_of(saved["kind"].text());
  auto object = saved.to_value().as_object();
  object["metadata"].as_object().erase("resourceVersion");
  as_backup = as_backup && resource != kube::namespace_resource;
  if (as_backup && is_users(resource)) object.erase("status");
  const auto uid = saved["metadata"]["uid"].text();
  if (!as_backup) uids_->preset_uuid(uid);
  const auto added = server.add_json(resource, object);
  if (!as_backup && added.at("metadata").at("uid") != uid.c_str()) {
    throw std::logic_error("the object lost its UID " + uid);
  }
  if (resource == kube::Node::resource) {
    // A create adds a taint.
    auto spec = saved["spec"].to_value().as_object();
    spec.emplace("taints", nullptr);
    server.patch_json(resource, key_of(saved), {{"spec", spec}});
  }
  elect = elect || (resource == kube::lease_resource && !is_update_history(saved));
}

void World::restart() {
  running_.stop();
  runtime::ManagerOptions options;
  if (elect) options.leader_election.emplace().lease_name = "cloud-controller-manager";
  manager_ = std::make_unique<runtime::Manager>(server.client("davit"), options);

  const auto config = config_for(cloud);
  const auto context = context_for_cloud(sim.context(), cloud_name);
  const auto provider =
      openstack::make_provider(context, [config] { return config; }, cloud.transport_factory());
  const Cloud only(context, provider.value());
  const auto clouds =
      cloud_name.empty() ? Clouds(only) : Clouds::make({{cloud_name, only}}).value();
  node::Options nodes;
  nodes.out_of_service_taint = true;
  node::add_init_controller(*manager_, clouds, nodes);
  node::add_sync_controller(*manager_, clouds, nodes);
  node::add_lifecycle_controller(*manager_, clouds, nodes);
  machine::add_machine_controller(*manager_, clouds);
  machine::add_cluster_controller(*manager_, clouds);
  pool::add_controllers(*manager_);
  balancer::add_service_controller(*manager_, clouds);
  if (!config.router_id.empty()) {
    route::add_controller(*manager_, clouds,
                          {.cluster_cidrs = {Cidr::parse("172.16.0.0/16").value()}});
  }
  update::add_controllers(*manager_);
  service::Options services;
  services.connect = [this](const broker::Endpoint& endpoint) { return broker.connect(endpoint); };
  service::add_controllers(*manager_, services);
  running_ = sim.start(manager_->run());
  for (const auto& host : hosts_) start_agent(host.first);
}

void World::add_host(const std::string& name) {
  hosts_.try_emplace(name);
  start_agent(name);
}

void World::start_agent(const std::string& name) {
  auto& host = hosts_.at(name);
  host.agent.stop();
  const update::Agent agent(server.client("agent"),
                            std::make_shared<HostUpdater>(sim.clock(), host), {.node_name = name});
  host.agent = sim.start(agent.run());
}

void World::join(NodeBuilder node) {
  const auto added = server.add(node.ready().build());
  server.edit<kube::Node>(added.metadata.key(), [](kube::Node& edited) {
    std::erase_if(edited.spec.taints,
                  [](const auto& one) { return one.key.contains("not-ready"); });
  });
}

void World::join_pooled_machines() {
  if (server.list_json(pool::set_resource).empty()) return;
  for (const auto& object : server.list_json(machine::machine_resource)) {
    const auto document = as_document(object);
    const auto name = key_of(document.root()).name;
    if (document.root()["status"]["phase"].text() == "Provisioned" &&
        !server.find_json(kube::Node::resource, {.name = name})) {
      join(NodeBuilder(name).uninitialized());
    }
  }
}

void World::act_as_kubelets() {
  join_pooled_machines();
  for (auto& [name, host] : hosts_) {
    if (host.booting.empty() || sim.clock().now() < host.reboot_began + 20s) continue;
    host.current = std::exchange(host.booting, "");
    ++host.boots;
    start_agent(name);
  }
  for (const auto& pod : server.list<kube::Pod>()) {
    const auto due = pod.metadata.deletion_timestamp;
    if (due && *due <= sim.clock().wall_now()) server.remove(pod.resource, pod.metadata.key());
  }
}

void World::run_for(Duration span) {
  for (; span > 0s; span -= 5s) {
    sim.run_for(std::min<Duration>(span, 5s));
    act_as_kubelets();
  }
}

void World::run_until_stored(std::string_view text, Duration step) {
  for (Duration waited{}; !json::write(save()).contains(text); waited += step) {
    if (waited > 5min) {
      throw std::runtime_error(fmt::format("never stored: {}\n{}", text, json::write(save())));
    }
    run_for(step);
  }
}

void World::remove_users_objects() {
  for (const auto& resource : stored_resources) {
    if (!is_users(resource) || !resource.namespaced) continue;
    for (const auto& object : server.list_json(resource)) {
      const auto document = as_document(object);
      server.remove(resource, key_of(document.root()));
    }
  }
}

std::vector<std::string> World::outcome() {
  const auto before = json::write(save());
  const auto earlier_calls = std::ssize(broker.calls());
  restart();
  run_for(7min);

  std::vector<std::string> lines;
  const auto after = as_document(save());
  for (const auto object : after.root()["objects"].items()) {
    if (is_update_history(object) || object["kind"].text() == "Namespace") continue;
    lines.push_back(summary_of(object));
  }
  for (const auto* collection : cloud_collections) {
    for (const auto item : after.root()[collection].items()) {
      const auto id = item["id"].text();
      lines.push_back(fmt::format("holds {} '{}' {}", collection, item["name"].text(),
                                  before.contains(id) ? id : "new"));
      for (const auto* list : {"routes", "allowed_address_pairs"}) {
        for (const auto entry : item[list].items()) {
          lines.push_back(fmt::format("holds {} {}", list, json::write(entry.to_value())));
        }
      }
    }
  }
  for (const auto& held : broker.instances()) {
    lines.push_back(
        fmt::format("holds instance {} {}", held.subject.instance_id, held.subject.plan_id));
  }
  for (const auto& held : broker.bindings()) {
    lines.push_back("holds binding " + held.subject.binding_id);
  }
  for (const std::string_view method : {"PUT", "PATCH", "DELETE"}) {
    const auto uses_it = [&](const BrokerCall& call) { return call.request.method == method; };
    if (std::any_of(broker.calls().begin() + earlier_calls, broker.calls().end(), uses_it)) {
      lines.push_back(fmt::format("the broker got a {}", method));
    }
  }
  for (const auto& [name, host] : hosts_) {
    lines.push_back(fmt::format("host {}: version {}, reboots {}", name, host.current, host.boots));
  }
  std::ranges::sort(lines);
  return lines;
}

}  // namespace davit::testing
