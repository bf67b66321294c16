#include "record.hpp"

#include <algorithm>
#include <chrono>

#include "identity.hpp"

namespace davit::service {

Result<void> RequestedConfig::after_read(json::View view) {
  const auto seconds =
      std::min<std::int64_t>(view["maximumPollingSeconds"].as_int().value_or(0), 1'000'000'000);
  if (seconds > 0) plan.maximum_polling_duration = std::chrono::seconds(seconds);
  return ok();
}

void RequestedConfig::after_write(json::Object& object) const {
  const auto limit =
      std::chrono::ceil<std::chrono::seconds>(plan.maximum_polling_duration.value_or(Duration()));
  if (limit.count() != 0) object["maximumPollingSeconds"] = limit.count();
}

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

Result<void> Record::after_read(json::View view) const {
  if (!view["phase"].exists() || view["phase"].text() == to_string(phase)) return ok();
  return fail(Code::bad_reply, "phase '{}' is unknown", view["phase"].text());
}

void Record::after_write(json::Object& object) const {
  if (object_uid.empty()) object.erase("phase");
  // For people. The controller always derives it.
  if (!owner.empty()) object["id"] = external_id(owner);
}

}  // namespace davit::service
