#include "rollout_creation.hpp"

#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>

namespace davit::update {
namespace {

/// A Lease, since that is a small object which the manager may create. Nobody holds it.
kube::Target history_lease() {
  return {.resource = kube::lease_resource, .key = {"davit-node-updates", "kube-system"}};
}

/// Why the cluster may have had a NodeRollout before. Empty if it has not.
Task<std::string> why_not_the_first(kube::Client client, bool shadows_exist) {
  if (shadows_exist) co_return "NodeShadows are older than it, so an earlier one was deleted";
  const auto history = co_await client.get(history_lease());
  if (history) co_return "an earlier NodeRollout was deleted, and its policy with it";
  const auto code = history.error().code;
  if (code != Code::not_found && code != Code::permission_denied) co_return fail(history.error());
  if (code == Code::not_found) co_return "";
  co_return fmt::format("the Lease {} cannot be read, so an earlier one may have been deleted",
                        history_lease().key.to_string());
}

}  // namespace

Task<NodeRollout> new_rollout(kube::Client client, bool shadows_exist) {
  DAVIT_CO_TRY(auto why, co_await why_not_the_first(client, shadows_exist));
  NodeRollout rollout;
  if (!why.empty()) {
    rollout.spec.paused = true;
    rollout.metadata.annotations[std::string(paused_because_annotation)] = std::move(why);
  }
  co_return rollout;
}

Task<void> create_rollout(kube::Client client, bool shadows_exist, runtime::EventRecorder& events) {
  DAVIT_CO_TRY(const auto rollout, co_await new_rollout(client, shadows_exist));
  const auto created = co_await kube::Api<NodeRollout>(client).create(rollout);
  if (!created && created.error().code == Code::already_exists) co_return ok();
  DAVIT_CO_CHECK(created);
  if (const auto stopped = rollout.why_stopped(client.context().clock->wall_now())) {
    events.warning(*created, "CreatedPaused", "No update starts: " + stopped->message);
  }
  co_return ok();
}

Task<void> record_rollout_history(kube::Client client) {
  const auto lease = history_lease();
  const kube::ObjectMeta metadata{.name = lease.key.name, .ns = lease.key.ns};
  const auto created = co_await client.create(lease, {{"metadata", metadata.to_json()}});
  if (!created && created.error().code != Code::already_exists) co_return fail(created.error());
  co_return ok();
}

}  // namespace davit::update
