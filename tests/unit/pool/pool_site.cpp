#include "pool_site.hpp"

#include <stdexcept>

#include <davit/machine/controllers.hpp>
#include <davit/pool/controllers.hpp>
#include <davit/update/names.hpp>

#include "support/json.hpp"

namespace davit::testing {
namespace {

void add_pool_and_machine_controllers(runtime::Manager& manager, const Cloud& cloud) {
  machine::add_machine_controller(manager, cloud);
  machine::add_cluster_controller(manager, cloud);
  pool::add_controllers(manager);
}

kube::ObjectKey key_of(const kube::Resource& kind, const std::string& name) {
  return {name, kind.namespaced ? "default" : ""};
}

}  // namespace

Result<void> SeenMachine::after_read(json::View view) {
  provider_id = view["spec"]["providerID"].text();
  zone = view["spec"]["failureDomain"].text();
  flavor = view["spec"]["instance"]["flavor"].text();
  available = !metadata.deletion_timestamp &&
              runtime::Conditions::from_json(view["status"]["conditions"]).is_true("Ready");
  return ok();
}

PoolSite::PoolSite()
    : harness(add_pool_and_machine_controllers,
              {.resources = {machine_resource, machine::cluster_resource, deployment_resource,
                             set_resource, health_check_resource, update::shadow_resource},
               .collect_garbage = false}) {
  server.set_latency(1ms);
  add(machine::cluster_resource, "prod", R"({"spec": {"primaryNetwork": "main"}})");
  seen_.on_change(std::bind_front(&PoolSite::note, this));
  watching_ = sim.start(seen_.run());
}

void PoolSite::note(const SeenMachine* before, const SeenMachine* after) {
  const auto is_live = [](const SeenMachine* one) {
    return one && !one->metadata.deletion_timestamp;
  };
  total += (after != nullptr) - (before != nullptr);
  available += (after && after->available) - (before && before->available);
  counts.created += before == nullptr;
  counts.deleted += is_live(before) && !is_live(after);
  counts.most = std::max(counts.most, total);
  counts.fewest_available = std::min(counts.fewest_available, available);
  if (after && !after->provider_id.empty() && (!before || before->provider_id.empty()))
    boot(*after);
}

void PoolSite::boot(const SeenMachine& machine) {
  if (machine.flavor == broken_flavor) return;
  const kube::Node node{.metadata = {.name = machine.metadata.name},
                        .spec = {.provider_id = machine.provider_id},
                        .status = {.readiness = kube::Readiness::ready}};
  const Duration boot_time = 10s + 1ms * (sim.context().random->next() % 20'000);
  boots_.push_back(
      sim.clock().call_at(sim.clock().after(boot_time), [this, node, key = machine.metadata.key()] {
        if (seen_.find(key) && !server.find<kube::Node>(node.metadata.key())) server.add(node);
      }));
}

void PoolSite::add_pool(int replicas, std::string_view spec, const std::string& name) {
  add(deployment_resource, name,
      fmt::format(R"({{"spec": {{"clusterName": "prod", "replicas": {},
      "template": {{"spec": {{"instance": {{"image": "os", "flavor": "small"}}}}}}}}}})",
                  replicas));
  patch(deployment_resource, name, fmt::format(R"({{"spec": {}}})", spec));
}

void PoolSite::add_ready_pool(int replicas, std::string_view spec) {
  add_pool(replicas, spec);
  if (!becomes("Ready")) throw std::runtime_error("the pool is not Ready: " + sim.logs());
  harness.run_for(5s);
  restart_counts();
}

void PoolSite::add(const kube::Resource& kind, const std::string& name, std::string_view object) {
  auto whole = parse_object(object);
  auto& metadata = whole.emplace("metadata", json::Object()).first->value().as_object();
  metadata["name"] = name;
  if (kind.namespaced) metadata["namespace"] = "default";
  server.add_json(kind, std::move(whole));
}

void PoolSite::patch(const kube::Resource& kind, const std::string& name, std::string_view patch) {
  server.patch_json(kind, key_of(kind, name), parse_object(patch));
}

void PoolSite::remove(const kube::Resource& kind, const std::string& name) {
  server.remove(kind, key_of(kind, name));
}

void PoolSite::edit_pool(std::string_view spec) {
  patch(deployment_resource, "web", fmt::format(R"({{"spec": {}}})", spec));
}

void PoolSite::set_flavor(std::string_view flavor) {
  edit_pool(
      fmt::format(R"({{"template": {{"spec": {{"instance": {{"flavor": "{}"}}}}}}}})", flavor));
}

void PoolSite::annotate(const std::string& machine, std::string_view key) {
  patch(machine_resource, machine,
        fmt::format(R"({{"metadata": {{"annotations": {{"{}": "true"}}}}}})", key));
}

void PoolSite::set_readiness(const std::string& node, kube::Readiness readiness) {
  server.edit<kube::Node>({node}, [&](kube::Node& one) { one.status.readiness = readiness; });
}

json::Document PoolSite::read(const kube::Resource& kind, const std::string& name) const {
  const auto found = server.find_json(kind, key_of(kind, name));
  return found ? json::Document::parse(json::write(*found)).value() : json::Document();
}

runtime::Condition PoolSite::state(const kube::Resource& kind, const std::string& name) const {
  const auto object = read(kind, name);
  const auto conditions = runtime::Conditions::from_json(object.root()["status"]["conditions"]);
  const auto* ready = conditions.find("Ready");
  const bool current =
      ready && ready->observed_generation == object.root()["metadata"]["generation"].as_int();
  return current ? *ready : runtime::Condition();
}

bool PoolSite::becomes(std::string_view reason, Duration limit) {
  for (const auto end = sim.elapsed() + limit; sim.elapsed() < end;) {
    harness.run_for(1s);
    if (state().reason == reason) return true;
  }
  return false;
}

std::vector<std::string> PoolSite::names() const {
  std::vector<std::string> found;
  for (const auto& one : machines()) found.push_back(one.metadata.name);
  return found;
}

std::map<std::string, int> PoolSite::count_by(std::string SeenMachine::* property) const {
  std::map<std::string, int> found;
  for (const auto& one : machines()) ++found[one.*property];
  return found;
}

int PoolSite::requests() const {
  return server.count({.user = "manager"}) - server.count({.verb = "watch", .user = "manager"});
}

}  // namespace davit::testing
