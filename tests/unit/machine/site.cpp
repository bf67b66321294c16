#include "site.hpp"

namespace davit::testing {
namespace {

constexpr kube::Resource budget_resource{.group = "policy",
                                         .version = "v1",
                                         .plural = "poddisruptionbudgets",
                                         .kind = "PodDisruptionBudget",
                                         .namespaced = true};

json::Object with_spec(const std::string& name, json::Object spec) {
  json::Object object;
  object["metadata"] = kube::ObjectMeta{.name = name, .ns = "default"}.to_json();
  object["spec"] = std::move(spec);
  return object;
}

void add_both_controllers(runtime::Manager& manager, const Cloud& cloud) {
  machine::add_machine_controller(manager, cloud);
  machine::add_cluster_controller(manager, cloud);
}

}  // namespace

Handle::Handle(ApiServer server, kube::Resource resource, std::string name)
    : server_(std::move(server)),
      resource_(resource),
      key_{.name = std::move(name), .ns = "default"} {}

bool Handle::exists() const { return server_.find_json(resource_, key_).has_value(); }

json::Object Handle::object() const {
  return server_.find_json(resource_, key_).value_or(json::Object());
}

std::string Handle::text(std::string_view pointer) const {
  const json::Value whole = object();
  std::error_code missing;
  const auto* found = whole.find_pointer(pointer, missing);
  return found != nullptr ? std::string(found->as_string()) : std::string();
}

runtime::Condition Handle::condition(std::string_view type) const {
  const auto document = json::Document::parse(json::write(object())).value();
  const auto all = runtime::Conditions::from_json(document.root()["status"]["conditions"]);
  const auto* found = all.find(type);
  return found != nullptr ? *found : runtime::Condition();
}

void Handle::patch(std::string_view patch) {
  server_.patch_json(resource_, key_, parse_object(patch));
}

void Handle::annotate(std::string_view key, bool present) {
  patch(fmt::format(R"({{"metadata": {{"annotations": {{"{}": {}}}}}}})", key,
                    present ? R"("")" : "null"));
}

void Handle::remove() { server_.remove(resource_, key_); }

void Handle::lose() {
  patch(R"({"metadata": {"finalizers": null}})");
  remove();
}

Site::Site() : harness(add_both_controllers, {.resources = {machine_resource, cluster_resource}}) {}

void Site::start(kube::ClientOptions options) {
  harness.options().client = options;
  harness.start();
}

void Site::restart() {
  crash();
  start();
}

Handle Site::add_cluster(std::string_view spec, const std::string& name) {
  server.add_json(cluster_resource, with_spec(name, parse_object(spec)));
  return {server, cluster_resource, name};
}

Handle Site::add_machine(const std::string& name, std::string_view spec) {
  auto whole = parse_object(spec);
  whole["clusterName"] = "prod";
  server.add_json(machine_resource, with_spec(name, std::move(whole)));
  return {server, machine_resource, name};
}

Handle Site::add_saved(const kube::Resource& resource, json::Object saved) {
  saved.erase("status");
  auto& metadata = saved["metadata"].as_object();
  for (const auto* key : {"uid", "resourceVersion", "creationTimestamp"}) metadata.erase(key);
  server.add_json(resource, saved);
  return {server, resource, std::string(metadata["name"].as_string())};
}

Handle Site::add_running_machine(std::string_view spec) {
  add_cluster();
  auto worker = add_machine("worker", spec);
  start();
  sim.run_for(10s);
  add_node("node-1", worker.text("/spec/providerID"));
  sim.run_for(1s);
  EXPECT_EQ(worker.reason("Ready"), "Ready") << sim.logs();
  return worker;
}

kube::Node Site::add_node(const std::string& name, const std::string& provider_id) {
  return server.add(kube::Node{.metadata = {.name = name},
                               .spec = {.provider_id = provider_id},
                               .status = {.readiness = kube::Readiness::ready}});
}

void Site::edit_node(const std::function<void(kube::Node&)>& change) {
  server.edit<kube::Node>({.name = "node-1"}, change);
}

std::optional<kube::Node> Site::node() const { return server.find<kube::Node>({"node-1"}); }

void Site::add_pod(const std::string& name, const std::function<void(kube::Pod&)>& change) {
  kube::Pod pod{.metadata = {.name = name, .ns = "default", .labels = {{"app", name}}},
                .spec = {.node_name = "node-1"},
                .status = {.phase = "Running"}};
  if (change) change(pod);
  server.add(pod);
}

void Site::add_budget(const std::string& name, const std::string& pod) {
  auto budget = with_spec(name, parse_object(fmt::format(
                                    R"({{"selector": {{"matchLabels": {{"app": "{}"}}}}}})", pod)));
  budget["status"] = parse_object(R"({"observedGeneration": 1, "desiredHealthy": 2})");
  server.add_json(budget_resource, std::move(budget));
}

void Site::remove_budget(const std::string& name) {
  server.remove(budget_resource, {.name = name, .ns = "default"});
}

void Site::finish_terminating_pods() {
  for (const auto& pod : server.list<kube::Pod>()) {
    if (pod.metadata.deletion_timestamp) server.remove(kube::Pod::resource, pod.metadata.key());
  }
}

bool Site::await_reason(const Handle& object, std::string_view type, std::string_view reason,
                        Duration limit) {
  return sim.run_until([&] { return object.reason(type) == reason; }, limit);
}

bool Site::await_ready(const Handle& object) {
  const bool is_machine = object.text("/kind") == "Machine";
  return await_reason(object, is_machine ? "InstanceReady" : "BastionReady", "InstanceRunning");
}

bool Site::await_removal(const Handle& object, Duration limit) {
  return sim.run_until([&] { return !object.exists(); }, limit);
}

std::vector<std::string> Site::cloud_contents() const {
  std::vector<std::string> names;
  for (const auto& instance : cloud->instances()) names.push_back(instance.name());
  for (const auto& resource : cloud->resources()) names.push_back(resource.name);
  return names;
}

std::string Site::id_of(std::string_view name) const {
  const auto resources = cloud->resources();
  const auto found = std::ranges::find(resources, name, &OwnedResource::name);
  return found != resources.end() ? found->id : std::string();
}

std::vector<std::string> Site::cloud_ids() const {
  std::vector<std::string> ids;
  for (const auto& instance : cloud->instances()) ids.push_back(instance.identifier().id);
  for (const auto& resource : cloud->resources()) ids.push_back(resource.id);
  return ids;
}

std::vector<std::string> Site::event_reasons() const {
  std::vector<std::string> reasons;
  for (const auto& event : harness.events()) reasons.push_back(event.reason);
  return reasons;
}

}  // namespace davit::testing
