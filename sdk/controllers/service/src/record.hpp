#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <davit/broker/catalog.hpp>
#include <davit/runtime/conditions.hpp>

#include "decision.hpp"

namespace davit::service {

/// Where an instance or a binding lives. It is fixed while the broker may hold anything.
struct Placement {
  std::string broker;
  std::string service_id;
  /// For a binding, its instance's `Record::owner`.
  std::string instance_owner;
  bool bindings_retrievable = false;

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// What a request asks for.
struct RequestedConfig {
  broker::Plan plan;
  std::string parameters_digest;
  /// Empty if no parameter comes from a Secret.
  std::string secrets_digest;

  [[nodiscard]] bool same_parameters(const RequestedConfig& other) const;
  /// Users choose a plan by its name, so nothing else of it counts.
  [[nodiscard]] bool same_request(const RequestedConfig& other) const;

  friend bool operator==(const RequestedConfig&, const RequestedConfig&) = default;
};

/// The status of a ServiceInstance or a ServiceBinding.
struct Record {
  Phase phase = Phase::pending;
  /// Of the object that this was written for.
  std::string object_uid;
  /// See identity.hpp. Empty until the first call.
  std::string owner;
  Placement placement;
  /// Where the broker was when it made the resource, or last showed it.
  std::string broker_url;
  /// What the broker has confirmed, and what it was last asked for.
  RequestedConfig applied;
  RequestedConfig attempted;

  /// The broker's name for the operation that is awaited, and when that began.
  std::string operation;
  std::optional<WallTime> operation_started;
  /// No call is due before this. It is stored so that a restart cuts no wait short.
  std::optional<WallTime> next_call;
  /// The end of the wait that the broker asked for when it last refused a call.
  std::optional<WallTime> retry_after;
  /// It grows with every intent, so that storing one always takes a guarded write.
  std::int64_t calls = 0;
  int failures = 0;
  /// Why the last creation or update failed.
  std::string last_failure;

  /// `attempted` is not to be sent again.
  bool refused = false;
  /// An update may have been applied in part, so `applied` cannot be trusted. Or, during a
  /// creation, the broker may hold something else under this id. Or, during a mitigation, the
  /// failure may be that of a later operation.
  bool uncertain = false;
  /// It came from a backup and is yet to be confirmed. The broker may hold users' data under this
  /// id, so no failure leads to orphan mitigation.
  bool restored = false;
  /// The broker has said so.
  bool unusable = false;
  /// The broker has said that it holds no such resource, and we did not delete it.
  bool lost = false;
  /// The broker has handed over credentials for this binding, so an empty Secret will not do.
  bool had_credentials = false;

  std::string dashboard_url;
  runtime::Conditions conditions;

  [[nodiscard]] bool established() const { return !applied.plan.id.empty(); }
  /// The plan that the broker knows it by.
  [[nodiscard]] const broker::Plan& plan() const {
    return established() ? applied.plan : attempted.plan;
  }
  [[nodiscard]] bool broker_may_hold_it() const {
    return phase != Phase::pending && phase != Phase::failed && phase != Phase::gone;
  }
  [[nodiscard]] SpecDrift drift_to(const RequestedConfig& wanted) const;

  static Result<Record> from_json(json::View view);
  /// Leaves out what is empty.
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const Record&, const Record&) = default;
};

}  // namespace davit::service
