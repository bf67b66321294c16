#include "cluster_findings.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <davit/balancer/controllers.hpp>
#include <davit/kube/resources.hpp>
#include <davit/machine/names.hpp>
#include <davit/runtime/object_reconciler.hpp>
#include <davit/update/rollout.hpp>

namespace davit::command {
namespace {

/// Work that has been under way for longer counts as stuck.
constexpr Duration longest_usual_wait = std::chrono::minutes(15);

/// Reasons that tell of work under way. One that is in neither list is a problem at once.
constexpr auto progress_reasons = std::to_array<std::string_view>(
    {// Machines and CloudClusters
     "InstanceCreating", "WaitingForFloatingIP", "WaitingForNode", "WaitingForPreDrainHook",
     "DrainingNode", "WaitingForVolumeDetach", "WaitingForPreTerminateHook",
     "WaitingForInfrastructureDeletion", "DeletingNode", "DeletionCompleted", "DeletingBastion",
     "WaitingForMachines", "WaitingForMachineSet",
     // Load balancers
     "EnsuringLoadBalancer", "UpdatingLoadBalancer", "DeletingLoadBalancer",
     // Services
     "Provisioning", "Updating", "Deprovisioning", "Deprovisioned", "Binding", "Unbinding",
     "Unbound",
     // Updates
     "LoadBalancerWait", "PodsTerminating", "DrainBlocked", "Uncordoning", "MayBeRebooting",
     "NodeNotReady", "NodeDown", "AwaitingHealth", "NodeBeingRemoved"});
/// Reasons that are no problem, however long they last.
constexpr auto intended_reasons = std::to_array<std::string_view>(
    {// Somebody has asked for the wait.
     "Paused", "OutsideWindow", "AtCapacity", "OwnNodeLast", "RolloutPaused",
     // A pool has a deadline of its own.
     "RollingOut", "ScalingUp", "ScalingDown", "MachinesNotReady", "WaitingForRestore"});

Finding finding_for_wait(std::string subject, const update::Cause& cause, WallTime now) {
  const auto waited = std::max(now - cause.since, WallTime::duration::zero());
  const bool is_under_way =
      std::ranges::count(progress_reasons, cause.reason) > 0 && waited < longest_usual_wait;
  return {.subject = std::move(subject),
          .detail = fmt::format("{} for {}: {}", cause.reason,
                                format_duration(std::chrono::floor<std::chrono::seconds>(waited)),
                                cause.message),
          .problem = !is_under_way && std::ranges::count(intended_reasons, cause.reason) == 0};
}

bool tells_of_a_wait(const runtime::Condition& condition) {
  if (condition.type == "Held" || condition.type == "Deleting") return condition.status == true;
  return (condition.type.ends_with("Ready") || condition.type == "Synced") &&
         condition.status != true;
}

/// Only the kinds that are modelled on Cluster API's heed its annotation.
bool is_paused(std::string_view kind, const kube::ObjectMeta& metadata) {
  return kind.starts_with("Machine") || kind == machine::cluster_resource.kind
             ? machine::has_pause(metadata)
             : metadata.annotations.contains(runtime::paused_annotation);
}

/// The worst that its conditions say. A Service that is `published` needs none.
std::optional<Finding> finding_for_object(json::View object, std::string_view kind, WallTime now,
                                          bool published = false) {
  const auto metadata = kube::ObjectMeta::from_json(object["metadata"]);
  const auto subject = fmt::format("{} {}", kind, metadata.key().to_string());
  if (is_paused(kind, metadata)) return Finding{.subject = subject, .detail = "paused"};
  const auto deleted = parse_timestamp(object["metadata"]["deletionTimestamp"].text());
  const auto conditions = runtime::Conditions::from_json(object["status"]["conditions"]);
  std::optional<Finding> worst;
  for (const auto& condition : conditions.all()) {
    if (!tells_of_a_wait(condition)) continue;
    // A deletion says in another condition what it waits for.
    if (deleted && condition.type == "InstanceReady") continue;
    worst = finding_for_wait(subject,
                             {.reason = condition.reason,
                              .message = condition.message,
                              .since = deleted.value_or(condition.last_transition_time)},
                             now);
    if (worst->problem) break;
  }
  if (worst || (!deleted && (published || !conditions.all().empty()))) return worst;
  const auto created = parse_timestamp(object["metadata"]["creationTimestamp"].text());
  return Finding{
      .subject = subject,
      .detail = deleted ? "its deletion has not begun" : "no manager has written its status",
      .problem = now - deleted.value_or(created.value_or(now)) > std::chrono::minutes(1)};
}

/// Gives the finding for an object, if it has one.
using Examine = std::function<std::optional<Finding>(json::View)>;

/// A count of the objects that `concerns` picks, and their findings.
Task<std::vector<Finding>> examine_each(kube::Client client, kube::Resource resource,
                                        std::function<bool(json::View)> concerns, Examine examine) {
  std::vector<Finding> findings{{.subject = std::string(resource.plural)}};
  std::size_t count = 0;
  const auto visit = [&](json::View object) {
    if (concerns && !concerns(object)) return ok();
    ++count;
    if (auto finding = examine(object)) findings.push_back(*std::move(finding));
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(resource, {}, visit));
  findings.front().detail = fmt::format("{} of {} settled", count + 1 - findings.size(), count);
  co_return findings;
}

bool concerns_a_balancer(json::View service) {
  const auto spec = service["spec"];
  return service["metadata"]["annotations"][balancer::record_annotation].exists() ||
         (spec["type"].as_string() == "LoadBalancer" && !spec["loadBalancerClass"].exists());
}

std::optional<Finding> finding_for_service(const Clouds& clouds, WallTime now, json::View object) {
  const auto service = kube::Service::from_json(object).value_or(kube::Service());
  const auto& metadata = service.metadata;
  const auto declined = balancer::why_declined(clouds, service);
  if (!declined.empty() && !metadata.annotations.contains(balancer::record_annotation)) {
    return Finding{.subject = "Service " + metadata.key().to_string(),
                   .detail = "left alone: " + declined};
  }
  return finding_for_object(object, "Service", now, !service.status.load_balancer.ingress.empty());
}

bool has_lapsed(json::View spec, WallTime now) {
  const auto renewed = parse_timestamp(spec["renewTime"].text());
  const std::chrono::seconds duration(spec["leaseDurationSeconds"].as_int().value_or(0));
  return !renewed || now - *renewed > duration;
}

}  // namespace

// Upstream names its holders as we do, but the API server records who wrote each field.
bool is_held_by_davit(json::View lease) {
  return std::ranges::any_of(lease["metadata"]["managedFields"].items(), [](json::View writer) {
    return writer["manager"].as_string() == "davit" &&
           writer["fieldsV1"]["f:spec"]["f:holderIdentity"].exists();
  });
}

Task<Finding> examine_lease(kube::Client client, runtime::LeaderElection election) {
  auto& clock = *client.context().clock;
  const kube::Target target{.resource = kube::lease_resource,
                            .key = {.name = election.lease_name, .ns = election.lease_namespace}};
  Finding finding{.subject = "lease " + target.key.to_string(), .detail = "free"};
  const auto read = co_await client.get(target);
  if (!read && read.error().code == Code::not_found) co_return finding;
  DAVIT_CO_TRY(const auto lease, read);
  const auto spec = lease.root()["spec"];
  const auto holder = spec["holderIdentity"].text();
  if (holder.empty()) co_return finding;
  if (has_lapsed(spec, clock.wall_now())) {
    // The holder's clock may be behind ours.
    DAVIT_CO_CHECK(co_await clock.sleep_for(2 * election.retry_period));
    DAVIT_CO_TRY(const auto later, co_await client.get(target));
    if (later.root()["spec"]["renewTime"].text() == spec["renewTime"].text()) {
      finding.detail = fmt::format("free: {} no longer renews it", holder);
      co_return finding;
    }
  }
  finding.problem = !is_held_by_davit(lease.root());
  finding.detail =
      finding.problem
          ? fmt::format(
                "another manager holds it, {}; davit waits until that one stops, unless "
                "--leader-elect-resource-name gives it a lease of its own",
                holder)
          : fmt::format("a davit manager holds it, {}; any other stands by", holder);
  co_return finding;
}

Task<std::set<kube::ObjectKey>> find_paused_clusters(kube::Client client) {
  std::set<kube::ObjectKey> paused;
  const auto visit = [&](json::View cluster) {
    const auto metadata = kube::ObjectMeta::from_json(cluster["metadata"]);
    if (machine::has_pause(metadata)) paused.insert(metadata.key());
    return ok();
  };
  DAVIT_CO_CHECK(co_await client.list(machine::cluster_resource, {}, visit));
  co_return paused;
}

Task<std::vector<Finding>> examine_objects(kube::Client client, kube::Resource resource,
                                           const std::set<kube::ObjectKey>& paused_clusters) {
  const auto now = client.context().clock->wall_now();
  return examine_each(std::move(client), resource, nullptr, [=](json::View object) {
    auto finding = finding_for_object(object, resource.kind, now);
    const kube::ObjectKey cluster{.name = object["spec"]["clusterName"].text(),
                                  .ns = object["metadata"]["namespace"].text()};
    if (finding && paused_clusters.contains(cluster)) {
      finding->detail = fmt::format("paused with its CloudCluster {}", cluster.name);
      finding->problem = false;
    }
    return finding;
  });
}

Task<std::vector<Finding>> examine_services(kube::Client client, Clouds clouds) {
  const auto now = client.context().clock->wall_now();
  return examine_each(std::move(client), kube::Service::resource, concerns_a_balancer,
                      std::bind_front(finding_for_service, std::move(clouds), now));
}

Task<std::vector<Finding>> examine_rollout(kube::Client client) {
  const auto now = client.context().clock->wall_now();
  DAVIT_CO_TRY(const auto progress, co_await update::read_progress(client));
  std::vector<Finding> findings;
  if (progress.blocked) findings.push_back(finding_for_wait("NodeRollout", *progress.blocked, now));
  for (const auto& node : progress.nodes) {
    auto subject = "update of " + node.node;
    const bool repeats_the_rollout =
        node.blocked && progress.blocked && node.blocked->reason == progress.blocked->reason;
    if (node.blocked && !repeats_the_rollout) {
      findings.push_back(finding_for_wait(std::move(subject), *node.blocked, now));
    } else if (node.phase == "Failed") {
      findings.push_back({.subject = std::move(subject),
                          .detail = "its last attempt failed; see 'davit updates'",
                          .problem = true});
    }
  }
  co_return findings;
}

}  // namespace davit::command
