#include <algorithm>

#include <davit/runtime/retry_on_conflict.hpp>
#include <davit/update/rollout.hpp>

#include "rollout_creation.hpp"

namespace davit::update {
namespace {

NodeProgress progress_of(const NodeShadow& shadow, const NodeRollout& rollout) {
  NodeProgress row{.node = shadow.metadata.name,
                   .current_version = shadow.status.current_version,
                   .failures = shadow.spec.failures,
                   .blocked = shadow.spec.blocked};
  if (shadow.in_progress()) {
    row.phase = activity(shadow.spec.state);
    row.target_version = shadow.spec.version;
    row.since = shadow.spec.since;
    return row;
  }

  const auto* slot = rollout.slot_of(row.node);
  if (slot != nullptr && slot->blocked) row.blocked = slot->blocked;
  row.target_version = shadow.target(rollout.spec.version);
  if (!row.target_version.empty()) {
    row.phase = "Waiting";
    if (!row.blocked && slot == nullptr) row.blocked = rollout.status.blocked;
  } else if (shadow.spec.failures > 0) {
    row.phase = "Failed";
    if (!row.blocked) row.blocked = shadow.spec.last_failure;
  } else {
    row.phase = row.current_version.empty() ? "Unknown" : "UpToDate";
  }
  return row;
}

/// Creates the NodeRollout if need be, already changed, so that a first pause has no gap.
Task<void> edit_rollout(kube::Client client, std::vector<runtime::Write<NodeRollout>> writes) {
  kube::Api<NodeRollout> api(client);
  auto found = co_await api.get(NodeRollout::key());
  if (!found && found.error().code == Code::not_found) {
    DAVIT_CO_TRY(const auto shadows, co_await kube::Api<NodeShadow>(client).list_readable());
    DAVIT_CO_TRY(auto fresh, co_await new_rollout(client, !shadows.objects.empty()));
    DAVIT_CO_TRY(fresh, runtime::preview(fresh, writes));
    const auto created = co_await api.create(fresh);
    if (created) co_return ok();
    if (created.error().code != Code::already_exists) co_return fail(created.error());
    found = co_await api.get(NodeRollout::key());
  }
  DAVIT_CO_CHECK(found);
  DAVIT_CO_CHECK(co_await runtime::retry_on_conflict(client, *found, std::move(writes)));
  co_return ok();
}

runtime::Write<NodeRollout> set_paused(bool paused) {
  return {.modifiers = {[paused](NodeRollout& rollout) {
            rollout.spec.paused = paused;
            rollout.metadata.annotations.erase(std::string(paused_because_annotation));
            return ok();
          }}};
}

}  // namespace

Task<Progress> read_progress(kube::Client client) {
  DAVIT_CO_TRY(const auto found, co_await kube::Api<NodeRollout>(client).find(NodeRollout::key()));
  DAVIT_CO_TRY(const auto shadows, co_await kube::Api<NodeShadow>(client).list_readable());
  auto rollout = found ? *found : NodeRollout();
  // A pause must show although no manager has seen it yet.
  if (auto stopped = rollout.why_stopped(client.context().clock->wall_now())) {
    rollout.status.blocked = continued(rollout.status.blocked, std::move(stopped));
  }
  Progress progress{.slots_in_use = std::ssize(rollout.status.slots),
                    .max_concurrent = rollout.spec.max_concurrent,
                    .failures = rollout.status.failures,
                    .max_failures = rollout.spec.max_failures,
                    .pinned_version = rollout.spec.version,
                    .blocked = rollout.status.blocked};
  for (const auto& shadow : shadows.objects) progress.nodes.push_back(progress_of(shadow, rollout));
  for (const auto& [metadata, error] : shadows.unreadable) {
    progress.nodes.push_back(
        {.node = metadata.name,
         .phase = "Unknown",
         .blocked = make_cause("Unreadable", error.message, client.context().clock->wall_now())});
  }
  // A Node that has opted out may still hold a slot, and must not block the rest unseen.
  for (const auto& slot : rollout.status.slots) {
    if (std::ranges::count(progress.nodes, slot.node, &NodeProgress::node) > 0) continue;
    progress.nodes.push_back({.node = slot.node, .phase = "Unknown", .blocked = slot.blocked});
  }
  std::ranges::sort(progress.nodes, {}, &NodeProgress::node);
  co_return progress;
}

Task<void> pause_rollout(kube::Client client) {
  return edit_rollout(std::move(client), {set_paused(true)});
}

Task<void> resume_rollout(kube::Client client) {
  const auto end_halt = [](NodeRollout& rollout) {
    if (rollout.halted()) rollout.status.failures = 0;
    return ok();
  };
  return edit_rollout(std::move(client),
                      {{.part = kube::Part::status, .modifiers = {end_halt}}, set_paused(false)});
}

Task<void> pin_version(kube::Client client, std::string version) {
  const auto pin = [version = std::move(version)](NodeRollout& rollout) -> Result<void> {
    if (!version.empty()) DAVIT_CHECK(check_version(version));
    rollout.spec.version = version;
    return ok();
  };
  const runtime::Write<NodeRollout> write{.modifiers = {pin}};
  return edit_rollout(std::move(client), {write});
}

}  // namespace davit::update
