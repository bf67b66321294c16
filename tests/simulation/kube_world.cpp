#include "kube_world.hpp"

#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

namespace davit::simulation {
namespace {

constexpr std::array custom_resources{machine::machine_resource, machine::cluster_resource,
                                      service::broker_resource,  service::instance_resource,
                                      service::binding_resource, update::shadow_resource,
                                      update::rollout_resource};

kube::ObjectKey key_in(const kube::Resource& resource, const std::string& name) {
  return {.name = name, .ns = resource.namespaced ? "default" : ""};
}

}  // namespace

KubeWorld::KubeWorld(std::uint64_t seed, bool keep_history)
    : World(seed, keep_history, faults::of_cluster),
      server(loop.context()),
      broker(loop.context()) {
  for (const auto& resource : custom_resources) server.install(resource);
  start_witness();

  has_machines = chance(0.8);
  if (!has_machines) {
    // A live Node is most at risk when its kubelet is silent during a long denial.
    severity[&faults::false_absence] = 1;
    severity[&faults::silent_kubelet] = 8;
  }
  update_cap = 1 + below(2);
}

void KubeWorld::start_witness() {
  witness.reset();
  for (const auto& resource : custom_resources) {
    tasks.push_back(loop.start(witness.follow(server, resource)));
  }
  for (const auto& resource :
       {kube::Node::resource, kube::Pod::resource, kube::SecretObject::resource}) {
    tasks.push_back(loop.start(witness.follow(server, resource)));
  }
  loop.run_due();
  witness.resume();
}

void KubeWorld::add(const kube::Resource& resource, const std::string& name,
                    std::string_view body) {
  auto object = parse_object(body);
  auto& metadata = object["metadata"];
  if (metadata.is_null()) metadata.emplace_object();
  metadata.as_object()["name"] = name;
  if (resource.namespaced) metadata.as_object()["namespace"] = key_in(resource, name).ns;
  server.add_json(resource, std::move(object));
}

void KubeWorld::patch(const kube::Resource& resource, const std::string& name,
                      std::string_view patch) {
  const auto key = key_in(resource, name);
  if (changes_since_snapshot)
    changes_since_snapshot->push_back({resource, name, std::string(patch)});
  if (server.find_json(resource, key)) server.patch_json(resource, key, parse_object(patch));
}

void KubeWorld::remove(const kube::Resource& resource, const std::string& name) {
  const auto key = key_in(resource, name);
  if (changes_since_snapshot) changes_since_snapshot->push_back({resource, name, ""});
  if (server.find_json(resource, key)) server.remove(resource, key);
}

void KubeWorld::repeat_lost_changes() {
  journal.note("user", "repeats the changes that the restore undid");
  const auto changes = std::exchange(changes_since_snapshot, std::nullopt);
  for (const auto& change : changes.value_or(std::vector<Change>())) {
    // Nodes and pods are their kubelets' to bring up to date.
    if (change.resource.group.empty()) continue;
    if (change.patch.empty()) {
      remove(change.resource, change.name);
    } else {
      patch(change.resource, change.name, change.patch);
      names_with_lost_edits.insert(change.name);
    }
  }
  loop.run_due();
}

}  // namespace davit::simulation
