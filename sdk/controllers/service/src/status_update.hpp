#pragma once

#include <array>
#include <string>
#include <string_view>

#include <davit/runtime/status_writer.hpp>

#include "resources.hpp"

// What users are told about an instance or a binding.
namespace davit::service {

using runtime::Severity;
using runtime::StatusUpdate;

inline constexpr std::string_view synced_condition = "Synced";

inline StatusUpdate warning(std::string reason, std::string message) {
  return {false, std::move(reason), std::move(message), Severity::warning};
}

/// The stems of the reasons for one piece of work.
struct Verb {
  std::string_view noun;
  std::string_view ongoing;
  std::string_view done;

  [[nodiscard]] StatusUpdate in_progress(std::string message) const {
    return {.reason = std::string(ongoing), .message = std::move(message)};
  }
  [[nodiscard]] StatusUpdate failed(std::string message) const {
    return warning(fmt::format("{}Failed", noun), std::move(message));
  }
  /// Something that the work needs is missing.
  [[nodiscard]] StatusUpdate blocked(std::string message) const {
    return warning(fmt::format("{}Blocked", noun), std::move(message));
  }
};

/// How instances and bindings differ, as far as the state machine can tell.
struct Traits {
  std::string_view noun;
  Verb creation;
  Verb deletion;
  bool is_binding = false;

  [[nodiscard]] Verb verb(Work work) const {
    constexpr Verb update{"Update", "Updating", "Updated"};
    constexpr Verb mitigation{"OrphanMitigation", "Mitigating", "OrphanMitigated"};
    return std::array{creation, update, deletion, mitigation}.at(std::to_underlying(work));
  }
};

template <class T>
inline constexpr Traits traits_of{.noun = "instance",
                                  .creation = {"Provision", "Provisioning", "Provisioned"},
                                  .deletion = {"Deprovision", "Deprovisioning", "Deprovisioned"}};
template <>
inline constexpr Traits traits_of<ServiceBinding>{.noun = "binding",
                                                  .creation = {"Bind", "Binding", "Bound"},
                                                  .deletion = {"Unbind", "Unbinding", "Unbound"},
                                                  .is_binding = true};

/// Sets the conditions Ready and Synced.
template <class T>
void set_conditions(runtime::StatusWriter<T>& writer, const StatusUpdate& update) {
  if (update.reason.empty()) return;
  const auto& record = writer.status();
  // An instance goes on serving while it is updated, and when an update fails.
  const bool serving = record.established() && !record.lost &&
                       !writer.metadata().deletion_timestamp &&
                       (update.status == true || !traits_of<T>.is_binding);
  if (!update.status.has_value()) {
    writer.set_condition("Ready", std::nullopt, update.reason, update.message);
  } else if (!serving) {
    writer.set_condition("Ready", false, update.reason, update.message);
  } else if (record.unusable) {
    writer.set_condition("Ready", false, "Unusable",
                         "The broker says that the instance cannot be used");
  } else {
    writer.set_condition("Ready", true, traits_of<T>.creation.done, "");
  }
  writer.show(synced_condition, update);
}

}  // namespace davit::service
