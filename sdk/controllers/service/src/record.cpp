#include "record.hpp"

#include <algorithm>
#include <chrono>

#include <davit/core/detail/json.hpp>
#include <davit/runtime/detail/status_fields.hpp>

#include "identity.hpp"

namespace davit::service {
namespace {

using detail::put;
using detail::put_object;
using detail::put_time;

void put_flag(json::Object& object, std::string_view key, bool flag) {
  if (flag) object[key] = true;
}

void put_count(json::Object& object, std::string_view key, std::int64_t count) {
  if (count != 0) object[key] = count;
}

bool flag_at(json::View view) { return view.as_bool().value_or(false); }

std::int64_t count_at(json::View view) {
  constexpr std::int64_t most = 1'000'000'000;
  return std::clamp<std::int64_t>(view.as_int().value_or(0), 0, most);
}

RequestedConfig config_from_json(json::View view) {
  RequestedConfig config{.plan = {.id = view["planID"].text(),
                                  .name = view["planName"].text(),
                                  .bindable = flag_at(view["bindable"]),
                                  .updatable = flag_at(view["updatable"])},
                         .parameters_digest = view["parametersDigest"].text(),
                         .secrets_digest = view["secretsDigest"].text()};
  if (const auto seconds = count_at(view["maximumPollingSeconds"]); seconds > 0) {
    config.plan.maximum_polling_duration = std::chrono::seconds(seconds);
  }
  return config;
}

json::Object config_to_json(const RequestedConfig& config) {
  const auto limit = config.plan.maximum_polling_duration.value_or(Duration::zero());
  json::Object object;
  put(object, "planID", config.plan.id);
  put(object, "planName", config.plan.name);
  put_flag(object, "bindable", config.plan.bindable);
  put_flag(object, "updatable", config.plan.updatable);
  put_count(object, "maximumPollingSeconds",
            std::chrono::ceil<std::chrono::seconds>(limit).count());
  put(object, "parametersDigest", config.parameters_digest);
  put(object, "secretsDigest", config.secrets_digest);
  return object;
}

}  // namespace

bool RequestedConfig::same_parameters(const RequestedConfig& other) const {
  return parameters_digest == other.parameters_digest && secrets_digest == other.secrets_digest;
}

bool RequestedConfig::same_request(const RequestedConfig& other) const {
  return plan.name == other.plan.name && same_parameters(other);
}

SpecDrift Record::drift_to(const RequestedConfig& wanted) const {
  const bool trusted = phase == Phase::ready && !uncertain;
  if (trusted && wanted.same_request(applied)) return SpecDrift::none;
  if (owner.empty()) return SpecDrift::fresh;
  if (wanted.same_request(attempted)) return refused ? SpecDrift::refused : SpecDrift::retry;
  // A fresh request would begin by deleting what may be there.
  return restored ? SpecDrift::retry : SpecDrift::fresh;
}

Result<Record> Record::from_json(json::View view) {
  const auto phase = view["phase"].exists() ? parse_phase(view["phase"].text()) : Phase::pending;
  if (!phase) return fail(Code::bad_reply, "status.phase '{}' is unknown", view["phase"].text());
  return Record{.phase = *phase,
                .object_uid = view["objectUID"].text(),
                .owner = view["ownerID"].text(),
                .placement = {.broker = view["brokerName"].text(),
                              .service_id = view["serviceID"].text(),
                              .instance_owner = view["instanceOwnerID"].text(),
                              .bindings_retrievable = flag_at(view["bindingsRetrievable"])},
                .broker_url = view["brokerURL"].text(),
                .applied = config_from_json(view["applied"]),
                .attempted = config_from_json(view["attempted"]),
                .operation = view["operation"].text(),
                .operation_started = parse_timestamp(view["operationStarted"].text()),
                .next_call = parse_timestamp(view["nextCall"].text()),
                .retry_after = parse_timestamp(view["retryAfter"].text()),
                .calls = count_at(view["calls"]),
                .failures = static_cast<int>(count_at(view["failures"])),
                .last_failure = view["lastFailure"].text(),
                .refused = flag_at(view["refused"]),
                .uncertain = flag_at(view["uncertain"]),
                .restored = flag_at(view["restored"]),
                .unusable = flag_at(view["unusable"]),
                .lost = flag_at(view["lost"]),
                .had_credentials = flag_at(view["hadCredentials"]),
                .dashboard_url = view["dashboardURL"].text(),
                .conditions = runtime::Conditions::from_json(view["conditions"])};
}

json::Object Record::to_json() const {
  json::Object object;
  if (!object_uid.empty()) put(object, "phase", to_string(phase));
  put(object, "objectUID", object_uid);
  put(object, "ownerID", owner);
  // For people. The controller always derives it.
  if (!owner.empty()) put(object, "id", external_id(owner));
  put(object, "brokerName", placement.broker);
  put(object, "brokerURL", broker_url);
  put(object, "serviceID", placement.service_id);
  put(object, "instanceOwnerID", placement.instance_owner);
  put_flag(object, "bindingsRetrievable", placement.bindings_retrievable);
  put_object(object, "applied", config_to_json(applied));
  put_object(object, "attempted", config_to_json(attempted));
  put(object, "operation", operation);
  put_time(object, "operationStarted", operation_started);
  put_time(object, "nextCall", next_call);
  put_time(object, "retryAfter", retry_after);
  put_count(object, "calls", calls);
  put_count(object, "failures", failures);
  put(object, "lastFailure", last_failure);
  put_flag(object, "refused", refused);
  put_flag(object, "uncertain", uncertain);
  put_flag(object, "restored", restored);
  put_flag(object, "unusable", unusable);
  put_flag(object, "lost", lost);
  put_flag(object, "hadCredentials", had_credentials);
  put(object, "dashboardURL", dashboard_url);
  runtime::detail::put_conditions(object, conditions);
  return object;
}

}  // namespace davit::service
