#include "hosts.hpp"

#include <davit/drain/removal.hpp>
#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>
#include <davit/node/names.hpp>
#include <davit/update/agent.hpp>
#include <davit/update/names.hpp>

#include "api_link.hpp"

namespace davit::simulation {
namespace {

bool runs_kubelet(const Asset& asset) {
  return asset.kind == ResourceKind::instance && asset.state == InstanceState::running &&
         (asset.name.starts_with("static-") || asset.name.starts_with("worker-"));
}

/// The others are found by name.
bool knows_provider_id(std::string_view name) { return name.back() % 2 == 0; }

/// Duplicates share a name, so only a providerID keeps two agents from serving one Node.
bool has_agent(std::string_view name) {
  return name.starts_with("static-") || knows_provider_id(name);
}

}  // namespace

class Hosts::HostUpdater final : public update::Updater {
 public:
  HostUpdater(Hosts& hosts, Host& host) : hosts_(&hosts), world_(hosts.world_), host_(&host) {}

  Task<update::Versions> check() override {
    co_return update::Versions{.current = host_->version,
                               .available = std::string(newest_version),
                               .boot_id = std::to_string(host_->boots)};
  }

  Task<void> stage(std::string /*version*/) override {
    DAVIT_CO_CHECK(co_await world_->clock().sleep_for(world_->between(1ms, 2s)));
    if (world_->strikes(faults::failed_stage)) co_return fail(Code::internal, "the disk is full");
    co_return ok();
  }

  Task<void> reboot(std::string version) override {
    world_->journal.note(host_->name, "reboots into {}", version);
    world_->journal.reached("host rebooted");
    if (host_->booting || host_->version == version) {
      world_->journal.violation("{} was rebooted twice", host_->name);
    }
    host_->booting = std::move(version);
    host_->booting_node =
        world_->witness.find(kube::Node::resource, host_->name)["metadata"]["uid"].text();
    host_->goes_down = world_->now() + world_->between(0s, 2s);
    host_->comes_up = host_->goes_down + world_->between(2s, 5s);
    hosts_->check_update_cap();
    co_return ok();
  }

  Task<void> health() override { return world_->clock().sleep_for(500ms); }

 private:
  Hosts* hosts_;
  KubeWorld* world_;
  Host* host_;
};

void Hosts::tick() {
  for (const auto& instance : world_->assets()) {
    if (!runs_kubelet(instance)) continue;
    auto& host = hosts_[instance.id];
    host.name = instance.name;
    host.provider_id = world_->cloud->names().provider_id_prefix + instance.id;
  }
  for (auto& [id, host] : hosts_) {
    tend_node(id, host, kubelet_runs(id, host));
    tend_agent(host);
    world_->loop.run_due();
  }
}

void Hosts::on_restore() {
  for (auto& [id, host] : hosts_) {
    host.tending = true;
    // No restored object knows of this reboot, so it cannot count against the cap.
    host.booting_node.clear();
  }
}

bool Hosts::kubelet_runs(const std::string& id, Host& host) {
  auto& world = *world_;
  const auto now = world.now();
  if (host.booting && now >= host.comes_up) {
    host.version = *std::exchange(host.booting, std::nullopt);
    ++host.boots;
  }
  const auto instance = world.asset(id);
  if (!instance || instance->state != InstanceState::running) return false;
  if (host.tending && world.strikes(faults::silent_kubelet)) {
    host.silent_until = now + world.between(5s, 3 * patience);
  }
  if (world.stormy && now < host.silent_until) return false;
  return !host.booting || now < host.goes_down;
}

void Hosts::register_node(const Host& host) {
  kube::Node node{.metadata = {.name = host.name}, .status = {.readiness = kube::Readiness::ready}};
  node.spec.taints.push_back(
      {.key = std::string(node::uninitialized_taint), .value = "true", .effect = "NoSchedule"});
  node.spec.unschedulable = host.name == cordoned_node;
  if (knows_provider_id(host.name)) node.spec.provider_id = host.provider_id;
  if (has_agent(host.name)) node.metadata.labels.emplace(update::default_opt_in_label, "1");
  world_->server.add(node);
  if (world_->witness.find(kube::Pod::resource, host.name).exists()) return;
  world_->server.add(kube::Pod{.metadata = {.name = host.name, .ns = "default"},
                               .spec = {.node_name = host.name},
                               .status = {.phase = "Running"}});
}

void Hosts::tend_node(const std::string& id, Host& host, bool alive) {
  auto& world = *world_;
  const auto node = world.witness.find(kube::Node::resource, host.name);
  const auto bound_to = instance_id_of(node);
  const bool was_tending =
      std::exchange(host.tending, alive && (bound_to.empty() || bound_to == id));
  if (!node.exists()) {
    if (alive) register_node(host);
    return;
  }
  if ((host.tending || was_tending) && host.tending != has_condition(node, "Ready")) {
    world.patch(
        kube::Node::resource, host.name,
        fmt::format(R"({{"status": {{"conditions": [{{"type": "Ready", "status": "{}"}}]}}}})",
                    host.tending ? "True" : "Unknown"));
  }
  if (host.tending && is_deleting(world.witness.find(kube::Pod::resource, host.name))) {
    world.remove(kube::Pod::resource, host.name);
  }
}

void Hosts::tend_agent(Host& host) {
  if (!host.tending || !has_agent(host.name) ||
      (host.agent && world_->strikes(faults::agent_crash))) {
    host.agent.reset();
    return;
  }
  if (host.agent) return;
  const update::Agent agent(connect_to_api(*world_, Link::make(*world_, host.name, false)),
                            std::make_shared<HostUpdater>(*this, host),
                            {.node_name = host.name, .check_period = 20s, .poll_period = 2s});
  host.agent = world_->loop.start(agent.run());
}

void Hosts::check_update_cap() const {
  std::set<std::string> out_of_service;
  for (const auto& node : world_->witness.all(kube::Node::resource)) {
    const auto metadata = node["metadata"];
    const auto annotations = metadata["annotations"];
    // A Node that is being removed, or that has opted out after its reboot, keeps its cordon and
    // gives up its slot.
    if (annotations[update::cordoned_annotation].exists() &&
        !annotations[drain::removing_annotation].exists() && !opted_out_after_reboot(node)) {
      out_of_service.insert(name_of(node));
    }
    for (const auto& [id, host] : hosts_) {
      if (host.booting && host.booting_node == metadata["uid"].as_string()) {
        out_of_service.insert(host.name);
      }
    }
  }
  if (out_of_service.size() <= world_->update_cap) return;
  world_->journal.violation("{} Nodes are cordoned or rebooting for an update, and the cap is {}",
                            out_of_service.size(), world_->update_cap);
}

}  // namespace davit::simulation
