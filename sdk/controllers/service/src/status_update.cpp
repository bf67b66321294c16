#include "status_update.hpp"

#include <utility>

#include <davit/runtime/owner_guard.hpp>

#include "identity.hpp"

namespace davit::service {

Verb Traits::verb(Work work) const {
  switch (work) {
    case Work::create:
      return creation;
    case Work::update:
      return {.noun = "Update", .ongoing = "Updating", .done = "Updated"};
    case Work::remove:
      return deletion;
    case Work::mitigate:
      return {.noun = "OrphanMitigation", .ongoing = "Mitigating", .done = "OrphanMitigated"};
  }
  std::unreachable();
}

StatusUpdate ongoing(const Verb& verb, std::string message) {
  return {.reason = std::string(verb.ongoing), .message = std::move(message)};
}

StatusUpdate failed(const Verb& verb, std::string message) {
  return {.kind = StatusUpdate::Kind::warning,
          .reason = fmt::format("{}Failed", verb.noun),
          .message = std::move(message)};
}

StatusUpdate blocked(const Verb& verb, std::string message) {
  return {.kind = StatusUpdate::Kind::warning,
          .reason = fmt::format("{}Blocked", verb.noun),
          .message = std::move(message)};
}

StatusUpdate completed(const Traits& traits, Work work, const Record& record) {
  StatusUpdate status{.kind = StatusUpdate::Kind::settled,
                      .reason = std::string(traits.verb(work).done),
                      .news = true};
  if (work == Work::mitigate) {
    status.kind = StatusUpdate::Kind::progress;
    status.message = "Nothing is left at the broker";
    if (!record.last_failure.empty()) status.message += ". " + record.last_failure;
  } else {
    status.message = fmt::format("The {} is {}", traits.noun(),
                                 work == Work::remove ? "gone from the broker" : "ready");
  }
  return status;
}

StatusUpdate lost(const Traits& traits, const Record& record) {
  return {.kind = StatusUpdate::Kind::warning,
          .reason = "Lost",
          .message = fmt::format("The broker has no {} {}. Bring it back at the broker, or delete "
                                 "this object and make it again to get a new one",
                                 traits.noun(), external_id(record.owner))};
}

StatusUpdate held(const Verb& verb, const Record& record) {
  auto status = blocked(verb, fmt::format("Nothing is changed at the broker: see the condition {}",
                                          runtime::held_condition));
  // It may well be ready, but only a repeat of its creation would tell.
  if (record.restored) status.kind = StatusUpdate::Kind::paused;
  return status;
}

void show(const StatusUpdate& status, Record& record, const Traits& traits,
          const kube::ObjectMeta& metadata, WallTime now) {
  runtime::Condition synced{.type = std::string(synced_condition),
                            .status = status.kind == StatusUpdate::Kind::settled,
                            .reason = status.reason,
                            .message = status.message,
                            .observed_generation = metadata.generation};
  auto ready = synced;
  ready.type = "Ready";
  // An instance goes on serving while it is updated, and when an update fails.
  const bool serving = record.established() && !record.lost && !metadata.deletion_timestamp &&
                       (synced.status == true || !traits.is_binding);
  ready.status = serving && !record.unusable;
  if (status.kind == StatusUpdate::Kind::paused) {
    ready.status = synced.status = std::nullopt;
  } else if (serving) {
    ready.reason = record.unusable ? "Unusable" : traits.creation.done;
    ready.message = record.unusable ? "The broker says that the instance cannot be used" : "";
  }
  record.conditions.set(std::move(ready), now);
  record.conditions.set(std::move(synced), now);
}

}  // namespace davit::service
