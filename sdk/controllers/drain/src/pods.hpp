#pragma once

#include <map>
#include <vector>

#include <davit/core/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/ownership.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/resources.hpp>

// Which pods a drain moves.
namespace davit::drain {

enum class Treatment { leave, evict, await_completion, await_termination };

inline bool is_unreachable(const kube::Node& node) {
  return node.status.readiness == kube::Readiness::unknown;
}

/// The document's root is missing if the object is.
inline Task<json::Document> get_if_present(kube::Client client, kube::Target target) {
  auto found = co_await client.get(std::move(target));
  if (!found && found.error().code == Code::not_found) co_return json::Document();
  co_return found;
}

inline Treatment treatment_of(const kube::Pod& pod, bool is_daemon, bool unreachable,
                              WallTime now) {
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

/// The Node's pods, each with what a drain does about it.
inline Task<std::vector<std::pair<kube::Pod, Treatment>>> residents_of(kube::Client client,
                                                                       kube::Node node) {
  constexpr auto daemon_sets = kube::daemon_set_resource;
  const kube::ListOptions on_node{.field_selector = "spec.nodeName=" + node.metadata.name};
  DAVIT_CO_TRY(auto pods, co_await kube::Api<kube::Pod>(client).list(on_node));

  const auto now = client.context().clock->wall_now();
  std::map<kube::ObjectKey, bool> exists;
  std::vector<std::pair<kube::Pod, Treatment>> residents;
  for (auto& pod : pods) {
    bool is_daemon = false;
    // Of any make, such as OpenKruise's DaemonSet or Datadog's ExtendedDaemonSetReplicaSet.
    const auto* owner = kube::controller_of(pod.metadata);
    if (owner != nullptr && owner->kind.contains(daemon_sets.kind) && !pod.finished()) {
      // No role lets us read another group's, so that one is taken to exist.
      const bool built_in = owner->api_version == daemon_sets.api_version();
      const kube::ObjectKey key{.name = owner->name, .ns = pod.metadata.ns};
      if (built_in && !exists.contains(key)) {
        DAVIT_CO_TRY(const auto found, co_await get_if_present(client, {daemon_sets, key}));
        exists[key] = found.root().exists();
      }
      is_daemon = !built_in || exists[key];
    }
    const auto treatment = treatment_of(pod, is_daemon, is_unreachable(node), now);
    residents.emplace_back(std::move(pod), treatment);
  }
  co_return residents;
}

}  // namespace davit::drain
