#include "fleet.hpp"

#include <algorithm>

#include <davit/drain/removal.hpp>
#include <davit/kube/pod.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

class Fleet::HostUpdater final : public update::Updater {
 public:
  HostUpdater(Fleet& fleet, std::string name)
      : fleet_(fleet), name_(std::move(name)), host_(fleet.hosts.at(name_)) {}

  Task<update::Versions> check() override {
    co_return update::Versions{.current = host_.current,
                               .available = host_.available,
                               .boot_id = std::to_string(host_.reboots - (host_.booting ? 1 : 0))};
  }

  Task<void> stage(std::string /*version*/) override {
    ++host_.stages;
    if (host_.stage_fails) co_return fail(Code::failed_precondition, "the disk is full");
    co_return co_await clock().sleep_for(host_.stage_time);
  }

  Task<void> reboot(std::string version) override {
    EXPECT_TRUE(fleet_.node(name_).spec.unschedulable) << name_;
    EXPECT_FALSE(fleet_.server().find<kube::Pod>({"on-" + name_, "default"})) << name_;
    EXPECT_FALSE(host_.booting) << name_;
    ++host_.reboots;
    host_.booting = std::move(version);
    host_.reboot_began = clock().now();
    fleet_.reboot_order.push_back(name_);
    co_return ok();
  }

  Task<void> health() override {
    if (!host_.healthy) co_return fail(Code::failed_precondition, "containerd is down");
    co_return co_await clock().sleep_for(3s);
  }

 private:
  Clock& clock() { return fleet_.harness.simulation().clock(); }

  Fleet& fleet_;
  std::string name_;
  Host& host_;
};

Fleet::Fleet()
    : harness([this](runtime::Manager& manager,
                     const Cloud& /*cloud*/) { update::add_controllers(manager, options); },
              // The tests must see that the controller itself removes a shadow.
              {.resources = {update::shadow_resource, update::rollout_resource},
               .collect_garbage = false}),
      witness_(server().client("witness")) {
  // It may lag, but it passes through every state that the server was in.
  witness_.on_change([this](const NodeShadow* /*before*/, const NodeShadow* /*after*/) {
    const std::int64_t updating = std::ranges::count_if(witness_.list(), &NodeShadow::in_progress);
    most_at_once = std::max(most_at_once, updating);
    EXPECT_LE(updating, cap_);
  });
  witnessing_ = harness.simulation().start(witness_.run());
}

void Fleet::add_hosts(int count) {
  for (int number = 1; number <= count; ++number) {
    const auto name = fmt::format("n{}", number);
    hosts.try_emplace(name);
    add_node(name);
    start_agent(name);
  }
}

void Fleet::add_node(const std::string& name) {
  server().add(NodeBuilder(name).ready().label(update::default_opt_in_label, "1").build());
}

void Fleet::start_agent(const std::string& name) {
  const update::Agent agent(server().client("agent"), std::make_shared<HostUpdater>(*this, name),
                            {.node_name = name, .stage_timeout = 24h});
  hosts.at(name).agent = harness.simulation().start(agent.run());
}

void Fleet::add_pod(const std::string& node, bool undisruptable) {
  constexpr kube::Resource budgets{"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget",
                                   true};
  server().add(
      kube::Pod{.metadata = {.name = "on-" + node, .ns = "default", .labels = {{"app", node}}},
                .spec = {.node_name = node},
                .status = {.phase = "Running"}});
  if (!undisruptable) return;
  const auto budget = json::Document::parse(fmt::format(
      R"({{"metadata": {{"name": "keep-{0}", "namespace": "default"}},
          "spec": {{"minAvailable": 1, "selector": {{"matchLabels": {{"app": "{0}"}}}}}},
          "status": {{"observedGeneration": 1, "expectedPods": 1, "desiredHealthy": 1,
                     "currentHealthy": 0, "disruptionsAllowed": 0}}}})",
      node));
  server().add_json(budgets, budget.value().root().to_value().as_object());
}

void Fleet::set_policy(std::string_view patch) {
  if (!server().find<NodeRollout>({"default"})) server().add(NodeRollout());
  const auto document = json::Document::parse(patch).value();
  json::Object object;
  object["spec"] = document.root().to_value();
  server().patch_json(update::rollout_resource, NodeRollout::key(), object);
  cap_ = rollout().spec.max_concurrent;
}

void Fleet::edit_node(const std::string& name, const std::function<void(kube::Node&)>& change) {
  server().edit<kube::Node>({.name = name}, change);
}

void Fleet::opt_out(const std::string& name) {
  edit_node(name, [](kube::Node& edited) {
    edited.metadata.labels.erase(std::string(update::default_opt_in_label));
  });
}

void Fleet::set_cordon(const std::string& name, bool cordoned) {
  edit_node(name, [&](kube::Node& edited) { edited.spec.unschedulable = cordoned; });
}

Result<void> Fleet::operate(Task<void> (*action)(kube::Client)) {
  return harness.simulation().run(action(server().client()));
}

void Fleet::move_on(const std::string& name, Host& host) {
  if (!host.booting) return;
  const auto elapsed = harness.simulation().clock().now() - host.reboot_began;
  if (elapsed < host.shutdown_time) return;
  const bool back = elapsed >= host.shutdown_time + host.boot_time;
  host.agent.stop();
  if (server().find<kube::Node>({name})) {
    edit_node(name, [&](kube::Node& edited) {
      edited.status.readiness = back ? kube::Readiness::ready : kube::Readiness::unknown;
    });
  }
  if (!back) return;
  host.current = *host.booting;
  host.booting.reset();
  start_agent(name);
}

void Fleet::tick() {
  harness.run_for(1s);
  for (auto& [name, host] : hosts) move_on(name, host);
  for (const auto& pod : server().list<kube::Pod>()) {
    if (pod.metadata.deletion_timestamp) server().remove(kube::Pod::resource, pod.metadata.key());
  }
  std::int64_t out_of_service = 0;
  for (const auto& each : server().list<kube::Node>()) {
    const auto host = hosts.find(each.metadata.name);
    const bool booting = host != hosts.end() && host->second.booting;
    const auto& annotations = each.metadata.annotations;
    const bool held = annotations.contains(update::cordoned_annotation) &&
                      !annotations.contains(update::unhealthy_annotation) &&
                      !drain::is_being_removed(each);
    if (booting || held) ++out_of_service;
  }
  EXPECT_LE(out_of_service, cap_);
}

void Fleet::run(Duration span) {
  for (; span > 0s; span -= 1s) tick();
}

bool Fleet::run_until(const std::function<bool()>& condition, Duration limit) {
  for (; limit > 0s && !condition() && !HasFailure(); limit -= 1s) tick();
  return condition();
}

bool Fleet::run_until_in(const std::string& name, State state) {
  return run_until([&] { return has_shadow(name) && shadow(name).spec.state == state; });
}

bool Fleet::run_until_all_on(const std::string& version) {
  return run_until([&] {
    const auto shadows = server().list<NodeShadow>();
    const auto done = [&](const NodeShadow& each) {
      return each.status.current_version == version && !each.in_progress();
    };
    return !shadows.empty() && std::ranges::all_of(shadows, done) && rollout().status.slots.empty();
  });
}

kube::Node Fleet::node(const std::string& name) {
  const auto found = server().find<kube::Node>({name});
  EXPECT_TRUE(found) << name;
  return found.value_or(kube::Node());
}

bool Fleet::has_shadow(const std::string& name) {
  return server().find<NodeShadow>({name}).has_value();
}

NodeShadow Fleet::shadow(const std::string& name) {
  const auto found = server().find<NodeShadow>({name});
  EXPECT_TRUE(found) << name;
  return found.value_or(NodeShadow());
}

NodeRollout Fleet::rollout() {
  return server().find<NodeRollout>({"default"}).value_or(NodeRollout());
}

update::NodeProgress Fleet::progress(const std::string& name) {
  const auto all = harness.simulation().run(update::read_progress(server().client())).value();
  const auto found = std::ranges::find(all.nodes, name, &update::NodeProgress::node);
  return found == all.nodes.end() ? update::NodeProgress() : *found;
}

std::string Fleet::blocker(const std::string& name) {
  return progress(name).blocked.value_or(update::Cause()).reason;
}

update::Cause Fleet::last_failure(const std::string& name) {
  return shadow(name).spec.last_failure.value_or(update::Cause());
}

}  // namespace davit::testing
