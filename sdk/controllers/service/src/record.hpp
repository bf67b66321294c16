#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <davit/broker/catalog.hpp>
#include <davit/core/declare.hpp>
#include <davit/runtime/conditions.hpp>

#include "decision.hpp"

namespace davit::service {

/// Leaves room to add to it.
inline constexpr json::Options counter{.range = {0, 1'000'000'000}};

/// Where an instance or a binding lives. It is fixed while the broker may hold anything.
struct Placement {
  DAVIT_STRUCT(Placement);
  std::string DAVIT_FIELD(broker, "The ServiceBroker that holds it.", .name = "brokerName");
  std::string DAVIT_FIELD(service_id, "The id of its class.", .name = "serviceID");
  std::string DAVIT_FIELD(instance_owner, "For a binding, its instance's ownerID.",
                          .name = "instanceOwnerID");
  bool DAVIT_FIELD(bindings_retrievable, "The broker can give credentials again.") = false;
};

/// What a request asks for.
struct RequestedConfig {
  DAVIT_STRUCT(RequestedConfig, "", .schema = R"({"x-kubernetes-preserve-unknown-fields": true})");
  broker::Plan plan;
  DAVIT_FIELD_AT(plan.id, "The id of the plan.", .name = "planID");
  DAVIT_FIELD_AT(plan.name, "The name of the plan.", .name = "planName");
  DAVIT_FIELD_AT(plan.bindable, "The plan allows bindings.");
  DAVIT_FIELD_AT(plan.updatable, "An instance may leave the plan for another.");
  std::string DAVIT_FIELD(parameters_digest, "Of spec.parameters.");
  std::string DAVIT_FIELD(secrets_digest, "Of the parameters that come from Secrets, if any do.");

  // The plan's polling limit is stored as a number of seconds.
  Result<void> after_read(json::View view);
  void after_write(json::Object& object) const;

  [[nodiscard]] bool same_parameters(const RequestedConfig& other) const;
  /// Users choose a plan by its name, so nothing else of it counts.
  [[nodiscard]] bool same_request(const RequestedConfig& other) const;
};

/// The status of a ServiceInstance or a ServiceBinding.
struct Record {
  DAVIT_STRUCT(Record, "Written by the controller.", .schema = R"({
      "x-kubernetes-preserve-unknown-fields": true,
      "properties": {"id": {"type": "string", "description": "What the broker knows it by."}}})");
  Phase DAVIT_FIELD(phase, "The call that is under way, or how the last one ended.",
                    .omit_empty = false, .schema_default = false) = Phase::pending;
  std::string DAVIT_FIELD(object_uid, "The object that this is about.", .name = "objectUID");
  /// See identity.hpp.
  std::string DAVIT_FIELD(owner, "What id follows from. Set at the first call.", .name = "ownerID");
  Placement DAVIT_FIELD(placement, "", .inlined = true);
  std::string DAVIT_FIELD(broker_url, "Where the broker was when it made it, or last showed it.",
                          .name = "brokerURL");
  RequestedConfig DAVIT_FIELD(applied, "What the broker has confirmed.", .omit_empty = true);
  RequestedConfig DAVIT_FIELD(attempted, "What it was last asked for.", .omit_empty = true);

  std::string DAVIT_FIELD(operation, "The broker's name for what is awaited.");
  std::optional<WallTime> DAVIT_FIELD(operation_started, "When that began.");
  std::optional<WallTime> DAVIT_FIELD(next_call, "No call is due sooner, even after a restart.");
  std::optional<WallTime> DAVIT_FIELD(retry_after, "The end of a wait that the broker asked for.");
  /// So storing an intent always takes a guarded write.
  std::int64_t DAVIT_FIELD(calls, "Counts up with each call.", .like = &counter) = 0;
  int DAVIT_FIELD(failures, "Failed calls in a row.", .like = &counter) = 0;
  std::string DAVIT_FIELD(last_failure, "Why the last creation or update failed.");

  bool DAVIT_FIELD(refused, "What was attempted is not to be sent again.") = false;
  /// Or, during a creation, the broker may hold something else under this id. Or, during a
  /// mitigation, the failure may be that of a later operation.
  bool DAVIT_FIELD(uncertain, "The broker may hold something other than what is applied.") = false;
  /// The broker may hold users' data under this id, so no failure leads to orphan mitigation.
  bool DAVIT_FIELD(restored, "It came from a backup, and is yet to be confirmed.") = false;
  bool DAVIT_FIELD(unusable, "The broker has said that it cannot be used.") = false;
  bool DAVIT_FIELD(lost, "The broker no longer holds it, and Davit did not delete it.") = false;
  bool DAVIT_FIELD(had_credentials, "It has had some, so an empty Secret will not do.") = false;

  std::string DAVIT_FIELD(dashboard_url, "The broker's page for it.", .name = "dashboardURL");
  runtime::Conditions DAVIT_FIELD(conditions);

  [[nodiscard]] bool established() const { return !applied.plan.id.empty(); }
  /// The plan that the broker knows it by.
  [[nodiscard]] const broker::Plan& plan() const {
    return established() ? applied.plan : attempted.plan;
  }
  [[nodiscard]] bool broker_may_hold_it() const {
    return phase != Phase::pending && phase != Phase::failed && phase != Phase::gone;
  }
  [[nodiscard]] SpecDrift drift_to(const RequestedConfig& wanted) const;

  // Only an unknown phase keeps it from being read.
  void on_read_error(const Error& /*error*/) {}
  [[nodiscard]] Result<void> after_read(json::View view) const;
  void after_write(json::Object& object) const;
};

}  // namespace davit::service
