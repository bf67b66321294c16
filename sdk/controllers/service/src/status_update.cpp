#include "status_update.hpp"

#include <utility>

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

StatusUpdate warning(std::string reason, std::string message) {
  return {
      .reason = std::move(reason), .message = std::move(message), .severity = Severity::warning};
}

StatusUpdate ongoing(const Verb& verb, std::string message) {
  return {.reason = std::string(verb.ongoing), .message = std::move(message)};
}

StatusUpdate failed(const Verb& verb, std::string message) {
  return warning(fmt::format("{}Failed", verb.noun), std::move(message));
}

StatusUpdate blocked(const Verb& verb, std::string message) {
  return warning(fmt::format("{}Blocked", verb.noun), std::move(message));
}

StatusUpdate completed(const Traits& traits, Work work, const Record& record) {
  StatusUpdate update{.status = work != Work::mitigate,
                      .reason = std::string(traits.verb(work).done),
                      .repeat_event = true};
  if (work == Work::mitigate) {
    update.message = "Nothing is left at the broker";
    if (!record.last_failure.empty()) update.message += ". " + record.last_failure;
  } else {
    update.message = fmt::format("The {} is {}", traits.noun(),
                                 work == Work::remove ? "gone from the broker" : "ready");
  }
  return update;
}

StatusUpdate lost(const Traits& traits, const Record& record) {
  return warning("Lost", fmt::format("The broker has no {} {}. Bring it back at the broker, or "
                                     "delete this object and make it again to get a new one",
                                     traits.noun(), external_id(record.owner)));
}

StatusUpdate held(const Verb& verb, const Record& record) {
  auto update = blocked(verb, fmt::format("Nothing is changed at the broker: see the condition {}",
                                          runtime::held_condition));
  if (!record.restored) return update;
  // It may well be ready, but only a repeat of its creation would tell.
  return {.status = std::nullopt, .reason = update.reason, .message = update.message};
}

StatusUpdate left_alone(const kube::ObjectMeta& metadata) {
  if (!runtime::is_abandoned(metadata).has_value()) {
    return warning("InvalidAnnotation",
                   fmt::format("{} must be true or false; until then the broker is not called",
                               abandon_annotation));
  }
  return {.status = std::nullopt,
          .reason = "Abandoned",
          .message = fmt::format("The broker is not called while {} is set", abandon_annotation)};
}

StatusUpdate abandoned(const Record& record) {
  if (!record.broker_may_hold_it()) return {};
  return warning("Abandoned", fmt::format("ServiceBroker {} may still hold {}",
                                          record.placement.broker, external_id(record.owner)));
}

void set_conditions(runtime::StatusWriterBase& writer, const Record& record, const Traits& traits,
                    const StatusUpdate& update) {
  if (update.reason.empty()) return;
  // An instance goes on serving while it is updated, and when an update fails.
  const bool serving = record.established() && !record.lost &&
                       !writer.metadata().deletion_timestamp &&
                       (update.status == true || !traits.is_binding);
  if (!update.status.has_value()) {
    writer.set_condition("Ready", std::nullopt, update.reason, update.message);
  } else if (!serving) {
    writer.set_condition("Ready", false, update.reason, update.message);
  } else if (record.unusable) {
    writer.set_condition("Ready", false, "Unusable",
                         "The broker says that the instance cannot be used");
  } else {
    writer.set_condition("Ready", true, traits.creation.done, "");
  }
  writer.show(synced_condition, update);
}

}  // namespace davit::service
