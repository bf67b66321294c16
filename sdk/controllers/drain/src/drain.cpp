#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/ownership.hpp>
#include <davit/kube/pod.hpp>
#include <davit/kube/resources.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::drain {
namespace {

enum class Treatment { leave, evict, await_completion, await_termination };

bool is_unreachable(const kube::Node& node) {
  return node.status.readiness == kube::Readiness::unknown;
}

/// The document's root is missing if the object is.
Task<json::Document> get_if_present(kube::Client client, kube::Target target) {
  auto found = co_await client.get(std::move(target));
  if (!found && found.error().code == Code::not_found) co_return json::Document();
  co_return found;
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

/// The Node's pods, each with what a drain does about it.
Task<std::vector<std::pair<kube::Pod, Treatment>>> residents_of(kube::Client client,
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

constexpr Duration eviction_time_limit = std::chrono::seconds(10);

json::Object eviction_of(const kube::Pod& pod, bool unreachable) {
  json::Object options;
  // A StatefulSet's next pod has the same name, and may be on another Node by now.
  options["preconditions"].emplace_object()["uid"] = pod.metadata.uid;
  if (unreachable) options["gracePeriodSeconds"] = 1;

  const kube::ObjectMeta metadata{.name = pod.metadata.name, .ns = pod.metadata.ns};
  return {{"apiVersion", "policy/v1"},
          {"kind", "Eviction"},
          {"metadata", metadata.to_json()},
          {"deleteOptions", std::move(options)}};
}

/// A pod that cannot be evicted is a finding, and does not hold up the others.
Task<void> evict(kube::Client client, kube::Pod pod, bool unreachable, Report& report) {
  const kube::Target target{
      .resource = kube::Pod::resource, .key = pod.metadata.key(), .subresource = "eviction"};
  auto request = client.create(target, eviction_of(pod, unreachable));
  const auto reply =
      co_await with_deadline(*client.context().clock, eviction_time_limit, std::move(request));

  Blocker blocker{.pod = target.key};
  if (!reply) {
    const auto& error = reply.error();
    if (error.code == Code::not_found) co_return ok();
    if (error.code == Code::cancelled) co_return fail(error);
    blocker.cause =
        error.code == Code::throttled ? Blocker::Cause::refused : Blocker::Cause::eviction_failed;
    blocker.detail = error.message;
  }
  report.blockers.push_back(std::move(blocker));
  co_return ok();
}

std::string describe_blocker(const Blocker& blocker) {
  constexpr std::size_t longest_detail = 600;
  const auto pod = blocker.pod.to_string();
  const auto words = text::abbreviate(blocker.detail, longest_detail);
  switch (blocker.cause) {
    case Blocker::Cause::refused:
      return fmt::format("pod {} may not be evicted yet ({})", pod, words);
    case Blocker::Cause::eviction_failed:
      return fmt::format("the eviction of pod {} failed ({})", pod, words);
    case Blocker::Cause::not_completed:
      return fmt::format("pod {} has not completed", pod);
    case Blocker::Cause::terminating:
      return fmt::format("pod {} is terminating", pod);
  }
  std::unreachable();
}

constexpr kube::Resource claims{.version = "v1",
                                .plural = "persistentvolumeclaims",
                                .kind = "PersistentVolumeClaim",
                                .namespaced = true};
constexpr kube::Resource persistent_volumes{
    .version = "v1", .plural = "persistentvolumes", .kind = "PersistentVolume"};

using Names = std::set<std::string>;

/// A volume has one name in a VolumeAttachment, and another in a Node's status.
Task<void> erase_claimed(kube::Client client, kube::ObjectKey key, Names& names) {
  DAVIT_CO_TRY(const auto claim, co_await get_if_present(client, {claims, std::move(key)}));
  const auto name = claim.root()["spec"]["volumeName"].text();
  if (name.empty()) co_return ok();
  names.erase(name);

  DAVIT_CO_TRY(const auto volume, co_await get_if_present(client, {persistent_volumes, {name}}));
  const auto csi = volume.root()["spec"]["csi"];
  names.erase(
      fmt::format("kubernetes.io/csi/{}^{}", csi["driver"].text(), csi["volumeHandle"].text()));
  co_return ok();
}

Task<Names> attached_to(kube::Client client, kube::Node node) {
  Names names(node.status.volumes_attached.begin(), node.status.volumes_attached.end());
  // A volume leaves the Node's status when its detach begins, and its attachment when that ends.
  const std::function<Result<void>(json::View)> note = [&](json::View attachment) {
    const auto spec = attachment["spec"];
    if (spec["nodeName"].text() == node.metadata.name) {
      const auto volume = spec["source"]["persistentVolumeName"].text();
      names.insert(volume.empty() ? attachment["metadata"]["name"].text() : volume);
    }
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(kube::volume_attachment_resource, {}, note));
  co_return names;
}

}  // namespace

bool Report::only_terminating() const {
  return !done() && std::ranges::all_of(blockers, [](const Blocker& blocker) {
    return blocker.cause == Blocker::Cause::terminating;
  });
}

std::string Report::describe() const {
  constexpr std::size_t most_named = 5;
  return text::list(blockers, describe_blocker, most_named, "; ");
}

Task<Report> drain_once(kube::Client client, kube::Node node) {
  // An empty name would select every pod that is not scheduled yet.
  if (node.metadata.name.empty()) {
    co_return fail(Code::invalid_argument, "drain: the Node has no name");
  }
  Report report;
  const auto cordon =
      runtime::as_modifier<kube::Node>([](auto& fresh) { fresh.spec.unschedulable = true; });
  auto cordoned = co_await runtime::retry_on_conflict(client, node, kube::Part::main, cordon);
  if (!cordoned && cordoned.error().code == Code::not_found) co_return report;
  DAVIT_CO_TRY(node, std::move(cordoned));
  DAVIT_CO_TRY(auto residents, co_await residents_of(client, node));

  std::vector<Task<void>> evictions;
  for (auto& [pod, treatment] : residents) {
    if (treatment == Treatment::evict) {
      evictions.push_back(evict(client, std::move(pod), is_unreachable(node), report));
    } else if (treatment != Treatment::leave) {
      using enum Blocker::Cause;
      const auto cause = treatment == Treatment::await_completion ? not_completed : terminating;
      report.blockers.push_back({.pod = pod.metadata.key(), .cause = cause});
    }
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(evictions)));
  std::ranges::sort(report.blockers, {}, [](const Blocker& blocker) {
    return std::tie(blocker.cause, blocker.pod.ns, blocker.pod.name);
  });
  co_return report;
}

Task<std::vector<std::string>> volumes_to_detach(kube::Client client, kube::Node node) {
  if (node.metadata.name.empty()) {
    co_return fail(Code::invalid_argument, "list attached volumes: the Node has no name");
  }
  if (is_unreachable(node)) co_return std::vector<std::string>();
  DAVIT_CO_TRY(auto names, co_await attached_to(client, node));
  if (names.empty()) co_return std::vector<std::string>();

  DAVIT_CO_TRY(const auto residents, co_await residents_of(client, node));
  for (const auto& [pod, treatment] : residents) {
    if (treatment != Treatment::leave) continue;
    for (const auto& claim : pod.spec.claims) {
      DAVIT_CO_CHECK(co_await erase_claimed(client, {claim, pod.metadata.ns}, names));
    }
  }
  co_return std::vector<std::string>(names.begin(), names.end());
}

}  // namespace davit::drain
