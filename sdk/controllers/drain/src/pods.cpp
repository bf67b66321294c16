#include "pods.hpp"

#include <map>

#include <davit/core/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>

namespace davit::drain {
namespace {

constexpr kube::Resource daemon_sets = kube::daemon_set_resource;

/// Of any make, such as OpenKruise's DaemonSet or Datadog's ExtendedDaemonSetReplicaSet. Null if
/// the pod has none.
const kube::OwnerReference* daemon_set_of(const kube::Pod& pod) {
  for (const auto& owner : pod.metadata.owner_references) {
    if (owner.controller.value_or(false) && owner.kind.contains(daemon_sets.kind)) return &owner;
  }
  return nullptr;
}

Task<bool> daemon_set_exists(kube::Client client, kube::ObjectKey key) {
  const kube::Target target{.resource = daemon_sets, .key = std::move(key)};
  const auto found = co_await client.get(target);
  if (!found && found.error().code != Code::not_found) co_return fail(found.error());
  co_return found.has_value();
}

Treatment treatment_of(const kube::Pod& pod, bool is_daemon, bool unreachable, WallTime now) {
  const auto label = text::to_lower(kube::value_of(pod.metadata.labels, behaviour_label));
  const auto& deadline = pod.metadata.deletion_timestamp;
  const bool abandoned = unreachable && deadline && now - *deadline > std::chrono::seconds(1);
  const bool mirror = pod.metadata.annotations.contains("kubernetes.io/config.mirror");
  if (abandoned || is_daemon || mirror || label == "skip") return Treatment::leave;
  if (label == "wait-completed") {
    return pod.finished() ? Treatment::leave : Treatment::await_completion;
  }
  return deadline ? Treatment::await_termination : Treatment::evict;
}

}  // namespace

bool is_unreachable(const kube::Node& node) {
  return node.status.readiness == kube::Readiness::unknown;
}

Task<std::vector<Resident>> residents_of(kube::Client client, kube::Node node) {
  const kube::ListOptions on_node{.field_selector = "spec.nodeName=" + node.metadata.name,
                                  .page_size = 100};
  DAVIT_CO_TRY(auto pods, co_await kube::Api<kube::Pod>(client).list(on_node));

  const auto now = client.context().clock->wall_now();
  std::map<kube::ObjectKey, bool> exists;
  std::vector<Resident> residents;
  residents.reserve(pods.size());
  for (auto& pod : pods) {
    bool is_daemon = false;
    if (const auto* owner = daemon_set_of(pod); owner != nullptr && !pod.finished()) {
      // No role lets us read another group's, so that one is taken to exist.
      const bool built_in = owner->api_version == daemon_sets.api_version();
      const kube::ObjectKey key{.name = owner->name, .ns = pod.metadata.ns};
      if (built_in && !exists.contains(key)) {
        DAVIT_CO_TRY(exists[key], co_await daemon_set_exists(client, key));
      }
      is_daemon = !built_in || exists[key];
    }
    const auto treatment = treatment_of(pod, is_daemon, is_unreachable(node), now);
    residents.push_back({.pod = std::move(pod), .treatment = treatment});
  }
  co_return residents;
}

}  // namespace davit::drain
