#include "world.hpp"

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

class SkewedClock final : public Clock {
 public:
  SkewedClock(std::shared_ptr<Clock> truth, Duration skew)
      : truth_(std::move(truth)), skew_(skew) {}

  [[nodiscard]] TimePoint now() const override { return truth_->now(); }
  [[nodiscard]] WallTime wall_now() const override { return truth_->wall_now() + skew_; }

  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    return truth_->call_at(when, std::move(action));
  }

 private:
  std::shared_ptr<Clock> truth_;
  Duration skew_;
};

kube::ObjectKey key_in(const kube::Resource& resource, const std::string& name) {
  return {.name = name, .ns = resource.namespaced ? "default" : ""};
}

}  // namespace

World::World(std::uint64_t seed, bool keep_history)
    : loop(seed),
      journal(loop.context().clock, keep_history),
      dice(make_seeded_random(~seed)),
      server(loop.context()),
      cloud(std::make_shared<fake::FakeProvider>(loop.context())),
      broker(loop.context()) {
  for (const auto& resource : custom_resources) server.install(resource);
  start_witness();

  for (const auto& fault : faults::all) severity[fault.name] = static_cast<double>(below(3));
  has_machines = chance(0.8);
  if (!has_machines) {
    // A live Node is most at risk when its kubelet is silent during a long denial.
    severity[faults::false_absence.name] = 1;
    severity[faults::silent_kubelet.name] = 8;
  }
  update_cap = 1 + below(2);
}

void World::start_witness() {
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

Context World::context_of(std::string who, Duration skew) {
  auto context = loop.context();
  context.clock = std::make_shared<SkewedClock>(context.clock, skew);
  context.log = journal.logger(std::move(who));
  context.metrics = std::make_shared<Metrics>();
  context.write_fence = std::make_shared<WriteFence>();
  return context;
}

bool World::chance(double probability) { return dice->fraction() < probability; }
std::size_t World::below(std::size_t bound) { return dice->next() % bound; }

Duration World::between(Duration least, Duration most) {
  return least + Duration(below((most - least).count()));
}

bool World::due(const Fault& fault) {
  return stormy && chance(fault.chance * severity.at(fault.name));
}

bool World::strikes(const Fault& fault) {
  if (!due(fault)) return false;
  journal.fired(fault.name);
  return true;
}

std::optional<InstanceStatus> World::instance(const std::string& id) const {
  for (const auto& one : cloud->instances()) {
    if (one.identifier().id == id) return one;
  }
  return std::nullopt;
}

void World::add(const kube::Resource& resource, const std::string& name, std::string_view body) {
  auto object = parse_object(body);
  auto& metadata = object["metadata"];
  if (metadata.is_null()) metadata.emplace_object();
  metadata.as_object()["name"] = name;
  if (resource.namespaced) metadata.as_object()["namespace"] = key_in(resource, name).ns;
  server.add_json(resource, std::move(object));
}

void World::patch(const kube::Resource& resource, const std::string& name, std::string_view patch) {
  const auto key = key_in(resource, name);
  if (changes_since_snapshot)
    changes_since_snapshot->push_back({resource, name, std::string(patch)});
  if (server.find_json(resource, key)) server.patch_json(resource, key, parse_object(patch));
}

void World::remove(const kube::Resource& resource, const std::string& name) {
  const auto key = key_in(resource, name);
  if (changes_since_snapshot) changes_since_snapshot->push_back({resource, name, ""});
  if (server.find_json(resource, key)) server.remove(resource, key);
}

void World::repeat_lost_changes() {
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
